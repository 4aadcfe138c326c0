"""The four metrics together, under the convention of the HetGAN paper's tables."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.pixels import Pixels, to_float, with_channels
from hetgan_edge.images.sources import ImageSource, colour_of, describe
from hetgan_edge.validation.metrics.fsim import fsim_against
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.metrics.ssim import ssim
from hetgan_edge.validation.metrics.vif import SMALLEST_SIDE, vif_against
from hetgan_edge.validation.metrics.windows import tiles

METRICS = ("psnr", "ssim", "vif", "fsim")
STUDIO_LUMA = np.array([65.481, 128.553, 24.966]) / 255
# A thin image is padded to VIF's smallest side, which multiplies its size.
LONGEST_THIN_SIDE = 100_000


@dataclass(frozen=True)
class Scores:
    psnr: float
    ssim: float
    vif: float
    fsim: float

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(*np.add(astuple(self), astuple(other)).tolist())

    def __sub__(self, other: "Scores") -> "Scores":
        return Scores(*np.subtract(astuple(self), astuple(other)).tolist())

    @classmethod
    def mean(cls, scores: Iterable["Scores"]) -> "Scores":
        return cls(*np.mean([astuple(each) for each in scores], axis=0).tolist())


class Reference:
    """A clean image, analysed once for all that are compared with it.

    It keeps `pixels` themselves and about 11 bytes a pixel. `measure` briefly needs as many again.
    """

    def __init__(self, pixels: Pixels, reused: bool = False) -> None:
        height, width = pixels.shape[:2]
        if min(height, width) < SMALLEST_SIDE and max(height, width) > LONGEST_THIN_SIDE:
            raise InputError(f"an image of {width}x{height} is too long and thin to score")
        self._pixels, self._plane = pixels, _plane(pixels)
        self._vif, self._fsim = vif_against(self._plane, reused), fsim_against(self._plane)

    def measure(self, image: Pixels) -> Scores:
        """PSNR on all channels; the rest on BT.601 studio-range luma, or on grey as it is."""
        plane = _plane(image)
        return Scores(
            psnr(self._pixels, image, as_levels=_levels),
            ssim(self._plane, plane),
            self._vif(plane),
            self._fsim(plane),
        )


def _levels(pixels: Pixels) -> Pixels:
    return to_float(pixels) * 255


def _plane(pixels: Pixels) -> Pixels:
    plane = np.empty(pixels.shape[:2], np.float32)
    for tile in tiles(plane.shape):
        levels = _levels(pixels[tile])
        plane[tile] = levels @ STUDIO_LUMA + 16 if pixels.shape[2] == 3 else levels[..., 0]
    return plane


def score(reference: ImageSource, image: ImageSource) -> Scores:
    """How close `image` is to `reference`. Each is a path, a PIL image or an array."""
    first, second = _read(reference), _read(image)
    if first.shape[:2] != second.shape[:2]:
        sizes = [f"{pixels.shape[1]}x{pixels.shape[0]}" for pixels in (first, second)]
        raise InputError(
            f"{describe(image)}: is {sizes[1]}, but {describe(reference)} is {sizes[0]}"
        )
    channels = max(first.shape[2], second.shape[2])
    with blaming(describe(image), "cannot be scored"):
        return Reference(with_channels(first, channels)).measure(with_channels(second, channels))


def _read(image: ImageSource) -> Pixels:
    with blaming(describe(image), "cannot read the image"):
        pixels = colour_of(image)
    if not np.isfinite([pixels.min(), pixels.max()]).all():
        raise InputError(f"{describe(image)}: has pixels that are not finite numbers")
    return pixels
