"""Peak signal-to-noise ratio."""

import math
from collections.abc import Callable

import numpy as np

from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation.metrics.windows import tiles

# What identical images score, so that means stay finite and JSON stays valid.
IDENTICAL = 100.0


def psnr(
    reference: Pixels, image: Pixels, *, as_levels: Callable[[Pixels], Pixels] = np.asarray
) -> float:
    """In dB, from one mean squared error over all channels.

    `as_levels` converts a tile at a time, for images that are stored in another range.
    """
    total = sum(
        float(np.square(as_levels(reference[tile]) - as_levels(image[tile])).sum(dtype=np.float64))
        for tile in tiles(reference.shape)
    )
    return min(10 * math.log10(255**2 * reference.size / total), IDENTICAL) if total else IDENTICAL
