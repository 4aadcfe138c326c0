"""PSNR alone, which the benchmarks need far more often than `validate`'s four metrics."""

from collections.abc import Callable, Iterator

import numpy as np

from hetgan_edge.data.noise import Noise
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.signature import Signature
from hetgan_edge.tasks.denoise import Denoise
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Case, Images


def noisy_cases(images: Images, channels: int, noise: Noise) -> Iterator[Case]:
    return images.cases(Denoise(Signature.of(channels), noise))


def mean_psnr(
    run: Callable[[Pixels], Pixels], images: Images, channels: int, noise: Noise
) -> float:
    cases = noisy_cases(images, channels, noise)
    return float(np.mean([psnr(case.clean * 1.0, run(case.noisy)) for case in cases]))
