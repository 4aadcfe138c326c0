"""Telling noise from texture in one image, with no clean one to compare it with.

Noise reaches the flattest parts of a picture, and weakens once the picture is shrunk past the size
of its grain, while detail holds or grows. Its colours also scatter every way, whereas those of a
small part of a scene lie in a plane.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from hetgan_edge.images.pixels import Pixels, centre_crop, to_float, with_channels

CROP_SIDE = 768
SCALES = 3
BLOCK = 8
FLATTEST_SHARE = 0.1
OPPONENT_AXES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]).T / np.sqrt([3, 2, 6])

# In levels of 255 along those axes.
PLAIN_LUMA = 5.0
# White noise halves from each scale to the next. Sand and gravel come close at the coarser step.
NOISE_DECAY = (1.4, 1.7)

# A zoom, smoothing or JPEG empties the finest octaves, so grain is sought in each of these.
OCTAVES = 4
# The least scatter of colour: in levels, and as shares of luma and of the next octave's scatter.
SCATTER, SCATTER_TO_LUMA, SCATTER_DECAY = 0.9, 0.12, 0.85
# Grain with no colour must fall steeply, and be nearly as strong in flat blocks as in the median.
GRAIN, GRAIN_DECAY, GRAIN_EVENNESS = 2.0, 1.8, 0.72


def is_plainly_noisy(pixels: Pixels) -> bool:
    if min(pixels.shape[:2]) < 2 * BLOCK:
        return False
    luma = _floors(pixels)[:, 0]
    white = luma[:-1] > np.maximum(PLAIN_LUMA, NOISE_DECAY * luma[1:])
    return bool(white.any()) or any(starmap(_is_grain, pairwise(_octaves(pixels))))


def differ_in_noise(first: Pixels, second: Pixels) -> bool:
    lower, higher = sorted(_floors(pixels).sum() for pixels in (first, second))
    return bool(higher > 1.25 * lower + 1)


def same_scene(first: Pixels, second: Pixels) -> bool:
    """Whether two images of one size agree once their noise is averaged away."""
    side = min(max(min(first.shape[:2]) // 4, 1), 2 * BLOCK)
    one, other = (_blocks(_opponent(image), side).mean(2)[..., 0] for image in (first, second))
    # Each is measured from its own mean, since the two exposures of a pair can differ.
    return bool((one - other).std() <= max(0.4 * max(one.std(), other.std()), 4))


class _Octave(NamedTuple):
    """Deviations of one octave's detail: in the flattest blocks, but for `usual_luma`."""

    luma: float
    usual_luma: float
    scatter: float  # along the axis of colour on which a block varies least


def _is_grain(fine: _Octave, coarse: _Octave) -> bool:
    coloured = max(SCATTER, SCATTER_TO_LUMA * fine.luma, SCATTER_DECAY * coarse.scatter)
    grey = max(GRAIN, GRAIN_DECAY * coarse.luma, GRAIN_EVENNESS * fine.usual_luma)
    return fine.scatter > coloured or fine.luma > grey


def _octaves(pixels: Pixels) -> Iterator[_Octave]:
    """From the finest, for as long as the image has an unclipped block."""
    image = _opponent(pixels)
    for _ in range(OCTAVES + 1):
        if min(image.shape[:2]) < BLOCK + 2:
            return
        rows = image[:-2] + 2 * image[1:-1] + image[2:]
        soft = (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16
        detail = _blocks(image[1:-1, 1:-1] - soft, BLOCK)[_unclipped(soft, BLOCK)]
        if not len(detail):
            return
        covariance = detail.swapaxes(1, 2) @ detail / BLOCK**2
        luma, scatter = np.sqrt([covariance[:, 0, 0], abs(np.linalg.eigvalsh(covariance)[:, 0])])
        flat_luma, usual_luma = np.quantile(luma, (FLATTEST_SHARE, 0.5))
        yield _Octave(flat_luma, usual_luma, np.quantile(scatter, FLATTEST_SHARE))
        image = soft[::2, ::2]


def _floors(pixels: Pixels) -> Pixels:
    """The deviation of luma and of chroma detail in the flattest blocks, at each scale."""
    image, floors = _opponent(pixels), np.zeros((SCALES, 2))
    for scale in range(min(SCALES, min(image.shape[:2]).bit_length() - 1)):
        corners = _blocks(image, 2)
        image, diagonal = corners.mean(2), corners.swapaxes(2, 3) @ [0.5, -0.5, -0.5, 0.5]
        side = min(BLOCK, *image.shape[:2])
        # The median ignores edges; the factor makes it a Gaussian's deviation.
        deviation = np.median(np.abs(_blocks(diagonal, side)), 2) / 0.6745
        unclipped = deviation[_unclipped(image, side)]
        if len(unclipped):
            planes = unclipped[:, 0], unclipped[:, 1:].mean(1)
            floors[scale] = np.quantile(planes, FLATTEST_SHARE, axis=1)
    return floors


def _unclipped(image: Pixels, side: int) -> Pixels:
    """The blocks that are far enough from black and white to show their noise."""
    brightness: Pixels = _blocks(image[..., :1], side).mean((2, 3)) / np.sqrt(3)
    return (brightness > 8) & (brightness < 245)


def _opponent(pixels: Pixels) -> Pixels:
    return to_float(with_channels(centre_crop(pixels, CROP_SIDE), 3)) * 255 @ OPPONENT_AXES


def _blocks(image: Pixels, side: int) -> Pixels:
    """(rows, columns, side * side, channels), without the blocks that an edge would cut."""
    rows, columns = image.shape[0] // side, image.shape[1] // side
    whole = image[: rows * side, : columns * side].reshape(rows, side, columns, side, -1)
    return whole.swapaxes(1, 2).reshape(rows, columns, side * side, -1)
