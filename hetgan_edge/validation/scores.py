"""The four metrics together, under the convention of the HetGAN paper's tables."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Pixels, to_float, with_channels
from hetgan_edge.images.sources import ImageSource, colour_of, describe
from hetgan_edge.validation.metrics.fsim import fsim_against
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.metrics.ssim import ssim
from hetgan_edge.validation.metrics.vif import vif_against

METRICS = ("psnr", "ssim", "vif", "fsim")
STUDIO_LUMA = np.array([65.481, 128.553, 24.966]) / 255


@dataclass(frozen=True)
class Scores:
    psnr: float
    ssim: float
    vif: float
    fsim: float

    def __sub__(self, other: "Scores") -> "Scores":
        return Scores(*np.subtract(astuple(self), astuple(other)).tolist())

    @classmethod
    def mean(cls, scores: Iterable["Scores"]) -> "Scores":
        return cls(*np.mean([astuple(each) for each in scores], axis=0).tolist())


class Reference:
    """A clean image, analysed once for all that are compared with it."""

    def __init__(self, pixels: Pixels) -> None:
        self._levels = to_float(pixels) * 255
        self._plane = _plane(self._levels)
        self._vif, self._fsim = vif_against(self._plane), fsim_against(self._plane)

    def measure(self, image: Pixels) -> Scores:
        """PSNR on all channels; the rest on BT.601 studio-range luma, or on grey as it is."""
        levels = to_float(image) * 255
        plane = _plane(levels)
        return Scores(
            psnr(self._levels, levels),
            ssim(self._plane, plane),
            self._vif(plane),
            self._fsim(plane),
        )


def _plane(levels: Pixels) -> Pixels:
    return levels @ STUDIO_LUMA + 16 if levels.shape[2] == 3 else levels[..., 0].astype(float)


def score(reference: ImageSource, image: ImageSource) -> Scores:
    """How close `image` is to `reference`. Each is a path, a PIL image or an array."""
    first, second = colour_of(reference), colour_of(image)
    if first.shape[:2] != second.shape[:2]:
        sizes = [f"{pixels.shape[1]}x{pixels.shape[0]}" for pixels in (first, second)]
        raise InputError(
            f"{describe(image)}: is {sizes[1]}, but {describe(reference)} is {sizes[0]}"
        )
    channels = max(first.shape[2], second.shape[2])
    return Reference(with_channels(first, channels)).measure(with_channels(second, channels))
