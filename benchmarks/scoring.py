"""PSNR alone, which the benchmarks need far more often than `validate`'s four metrics."""

from collections.abc import Callable

import numpy as np

from hetgan_edge.data.noise import Noise
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Images


def mean_psnr(
    run: Callable[[Pixels], Pixels], images: Images, channels: int, noise: Noise
) -> float:
    cases = images.cases(channels, noise)
    return float(np.mean([psnr(case.clean * 1.0, run(case.noisy)) for case in cases]))
