"""Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004)."""

import numpy as np

from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.validation.metrics.windows import around, smooth, tiles

WINDOW = 11
REACH = WINDOW // 2
GAUSSIAN = np.exp(-(np.arange(-REACH, REACH + 1) ** 2) / (2 * 1.5**2))
GAUSSIAN /= GAUSSIAN.sum()
MEAN_OFFSET = (0.01 * 255) ** 2
VARIANCE_OFFSET = (0.03 * 255) ** 2


def ssim(reference: Pixels, image: Pixels) -> float:
    """Of two planes, with an 11x11 Gaussian window and no downsampling."""
    planes = [pad_to(plane, WINDOW, WINDOW) for plane in (reference, image)]
    height, width = planes[0].shape
    total = 0.0
    for tile in tiles((height, width), REACH):
        x, y = (around(plane, tile, REACH) for plane in planes)
        mean_x, mean_y, squares, products = (
            smooth(moment, GAUSSIAN) for moment in (x, y, x * x + y * y, x * y)
        )
        mean_product, mean_squares = mean_x * mean_y, mean_x**2 + mean_y**2
        luminance = (2 * mean_product + MEAN_OFFSET) / (mean_squares + MEAN_OFFSET)
        covariance, variances = products - mean_product, squares - mean_squares
        structure = (2 * covariance + VARIANCE_OFFSET) / (variances + VARIANCE_OFFSET)
        total += float((luminance * structure).sum())
    return total / ((height - 2 * REACH) * (width - 2 * REACH))
