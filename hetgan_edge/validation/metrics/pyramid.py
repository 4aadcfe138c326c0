"""The part of the steerable pyramid that VIF reads (Simoncelli and Freeman, 1995).

The coefficients are Simoncelli's fifth-order set, `sp5_filters`, as pyrtools publishes them
(MIT licence, copyright 2016 LabForComputationalVision). Each table is a kernel's top left quarter.
"""

import numpy as np

from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation.metrics.windows import Tile, around, correlate, scaled, tiles


def _mirrored(quarter: list[list[float]]) -> Pixels:
    return np.pad(quarter, (0, len(quarter) - 1), mode="reflect")


FIRST_LOW_PASS = _mirrored(
    [
        [0.00341614, -0.01551246, -0.03848215],
        [-0.01551246, 0.05586982, 0.15925570],
        [-0.03848215, 0.15925570, 0.40304148],
    ]
)
LOW_PASS = 2 * _mirrored(
    [
        [0.00085404, -0.00244917, -0.00387812, -0.00944432, -0.00962054],
        [-0.00244917, -0.00523281, -0.00661117, 0.00410600, 0.01002988],
        [-0.00387812, -0.00661117, 0.01396746, 0.03277038, 0.03981393],
        [-0.00944432, 0.00410600, 0.03277038, 0.06426333, 0.08169618],
        [-0.00962054, 0.01002988, 0.03981393, 0.08169618, 0.10096540],
    ]
)
BAND_PASS = np.sign(3 - np.arange(7)) * _mirrored(
    [
        [0.00277643, -0.00986904, -0.01021852, 0.00000000],
        [0.00496194, -0.00893064, -0.03075356, 0.00000000],
        [0.01026699, 0.01189859, -0.08226445, 0.00000000],
        [0.01455399, 0.02755155, -0.11732297, 0.00000000],
    ]
)
ORIENTATIONS = (BAND_PASS, -BAND_PASS.T)


def low_passes(plane: Pixels, levels: int) -> list[Pixels]:
    """The image at each level, each half the size of the one before."""
    found = [_filtered(plane, FIRST_LOW_PASS, 1)]
    while len(found) < levels:
        found.append(_filtered(found[-1], LOW_PASS, 2))
    return found


def band(level: Pixels, kernel: Pixels, tile: Tile, reach: int) -> Pixels:
    """A tile of one of a level's bands, with `reach` more on each side."""
    return correlate(around(level, tile, reach + len(kernel) // 2), kernel)


def _filtered(plane: Pixels, kernel: Pixels, step: int) -> Pixels:
    result = np.empty(plane[::step, ::step].shape, np.float32)
    for tile in tiles(result.shape):
        result[tile] = correlate(around(plane, scaled(tile, step), len(kernel) // 2), kernel, step)
    return result
