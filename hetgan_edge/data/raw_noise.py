"""How noisy a mosaic is: by its file's profile where that fits the pixels, and else by them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hetgan_edge.data.stabiliser import Stabiliser, Transform
from hetgan_edge.images.dng.file import Dng
from hetgan_edge.images.dng.planes import Plane, stated_noise
from hetgan_edge.images.pixels import Floats

BLOCK = 8
MOST_BLOCKS_A_SIDE = 64
BANDS = 12
# The share of each band's blocks, from the smoothest, whose variance is taken for noise.
SMOOTHEST = 0.25
# Texture only adds to the measured variance, so it may be further above a true profile than below.
FITTING = (0.6, 2.5)


def stabiliser_for(dng: Dng, planes: list[Plane], transform: Transform) -> tuple[Stabiliser, bool]:
    """And whether its noise is the file's own profile."""
    peak = min(max(float(plane.light().max()) for plane in planes), 1.0)
    levels, variances = _bands(np.concatenate([_blocks(plane) for plane in planes]), peak)
    rounding = 1 / (12 * planes[0].span ** 2)
    if stated := stated_noise(dng):
        expected = stated[0] * levels + stated[1] + rounding
        if not len(levels) or FITTING[0] < np.median(variances / expected) < FITTING[1]:
            return Stabiliser(stated[0], stated[1] + rounding, peak, transform), True
    return Stabiliser(*_fitted(levels, np.maximum(variances, rounding)), peak, transform), False


def _blocks(plane: Plane) -> Floats:
    height, width = plane.codes.shape
    if min(height, width) < BLOCK:
        return np.zeros((0, BLOCK, BLOCK), np.float32)
    down, across = (max(BLOCK, side // MOST_BLOCKS_A_SIDE) for side in (height, width))
    strips = (plane.light(slice(top, top + BLOCK)) for top in range(0, height - BLOCK + 1, down))
    return np.concatenate([sliding_window_view(x, (BLOCK, BLOCK))[0, ::across] for x in strips])


def _bands(blocks: Floats, peak: float) -> tuple[Floats, Floats]:
    """The brightness of bands of equally many blocks, and the variance of the noise in each.

    Blocks are ranked by their middle frequencies and measured by their highest, so that choosing
    the smoothest does not choose the least noise too (Ponomarenko et al., 2007).
    """
    least = blocks.min(initial=0) if len(blocks) else 0
    unclipped = blocks[(blocks.max((1, 2)) < peak) & ((blocks <= least).mean((1, 2)) < 0.05)]
    blocks = unclipped if len(unclipped) >= 4 * BANDS else blocks
    if len(blocks) < 4 * BANDS:
        return np.zeros(0, np.float32), np.zeros(0, np.float32)
    steps = np.arange(BLOCK)
    cosines = np.cos(np.pi * (steps + 0.5) * steps[:, None] / BLOCK) * np.sqrt(2 / BLOCK)
    cosines[0] /= np.sqrt(2)
    power, order = np.square(cosines @ blocks @ cosines.T), steps + steps[:, None]
    texture, noise = power[:, (order > 0) & (order < 8)].mean(1), power[:, order >= 8].mean(1)
    means = blocks.mean((1, 2))
    bands = np.array_split(np.argsort(means), BANDS)
    chosen = [band[np.argsort(texture[band])[: int(len(band) * SMOOTHEST)]] for band in bands]
    levels, variances = np.array([(means[x].mean(), np.median(noise[x])) for x in chosen]).T
    return levels.clip(0), variances


def _fitted(levels: Floats, variances: Floats) -> tuple[float, float]:
    """The line that lies along the lower bands, since texture lifts the others."""
    if not len(levels):
        return 1e-3, 1e-6
    # The brightness at which shot noise equals read noise sets the transform's shape.
    knees = np.geomspace(1e-4, 1, 41)[:, None]
    shots = np.log(variances / (levels + knees))
    lower = np.quantile(shots, 0.3, 1, keepdims=True)
    misfits = np.abs(shots - lower) * np.where(shots < lower, 2, 1)
    best = int(misfits.mean(1).argmin())
    shot = float(np.exp(lower[best, 0]))
    return shot, shot * float(knees[best, 0])
