"""Peak signal-to-noise ratio."""

import math

import numpy as np

from hetgan_edge.images.pixels import Pixels

# What identical images score, so that means stay finite and JSON stays valid.
IDENTICAL = 100.0


def psnr(reference: Pixels, image: Pixels) -> float:
    """In dB, from one mean squared error over all channels."""
    error = float(np.square(reference - image).mean(dtype=np.float64))
    return min(10 * math.log10(255**2 / error), IDENTICAL) if error else IDENTICAL
