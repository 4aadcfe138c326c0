"""Float photos, whose values may lie above white and below black, where no model reaches."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hetgan_edge.images.pixels import Pixels, from_float
from hetgan_edge.images.resizing import resized

MOST_SAMPLED_A_SIDE = 512
# What is this many times brighter than the median stays above the range, or the rest would drown.
LAMP = 8
STRIP_ROWS = 256


@dataclass(frozen=True)
class Window:
    """The values from `black` to `black + span`, which the model sees as 0 to 1."""

    black: float = 0.0
    span: float = 1.0

    def inside(self, colour: Pixels) -> Pixels:
        shown = colour - self.black
        shown /= self.span
        return shown.clip(0, 1, out=shown)

    def restored(self, result: Pixels, colour: Pixels) -> Pixels:
        """`result`, made from `inside(colour)` and used up here, with what that cut off."""
        result *= self.span
        result += self.black
        height, width = result.shape[:2]
        for channel in range(colour.shape[2]):
            plane = colour[..., channel : channel + 1]
            excess = plane - plane.clip(self.black, self.black + self.span)
            if excess.shape[:2] != (height, width):
                # A sharper filter would ring far below black around a lamp.
                excess = resized(excess, height, width, Image.Resampling.BILINEAR)
            result[..., channel : channel + 1] += excess
        return result

    def __str__(self) -> str:
        return f"its values from {self.black:.3g} to {self.black + self.span:.3g} were denoised"


def find_window(colour: Pixels, hidden: Pixels | None = None) -> Window:
    """From 0 to 1, unless most of the photo lies outside that, as when it counts levels of 255."""
    grid = tuple(slice(None, None, side // MOST_SAMPLED_A_SIDE + 1) for side in colour.shape[:2])
    sample = colour[grid] if hidden is None else colour[grid][~hidden[grid][..., 0]]
    if not (sample := sample[np.isfinite(sample)]).size:
        return Window()
    low, median, high = map(float, np.percentile(sample, (0.1, 50, 99.9)))
    if 0 <= median <= 1:
        return Window()
    black = min(low, 0.0)
    return Window(black, max(min(high - black, LAMP * (median - black)), 1.0))


def not_finite(colour: Pixels) -> Pixels | None:
    """Where a pixel is NaN or infinite, or None if none is."""
    if colour.dtype.kind != "f" or np.isfinite([colour.min(), colour.max()]).all():
        return None
    return np.asarray(~np.isfinite(colour).all(2, keepdims=True))


def as_16_bits(pixels: Pixels) -> Pixels:
    """Clipped, with NaN as black."""
    result = np.empty(pixels.shape, np.uint16)
    for top in range(0, len(pixels), STRIP_ROWS):
        rows = slice(top, top + STRIP_ROWS)
        result[rows] = from_float(np.nan_to_num(pixels[rows]), np.uint16)
    return result
