"""What a real sensor adds to shot noise, after Wei et al. (2020). Images are packed planes."""

import numpy as np

from hetgan_edge.images.pixels import Pixels


def with_flaws(light: Pixels, read: float, rng: np.random.Generator) -> Pixels:
    """Read noise of deviation `read`. Each of its heavy tails, row noise, hot pixels and clipping
    at black is there or not at random."""
    tails, banded, hot, clipped = rng.random(4) < (0.6, 0.5, 0.4, 0.5)
    freedom = rng.uniform(4, 12) if tails else 1000
    light = light + rng.standard_t(freedom, light.shape) * read * np.sqrt(1 - 2 / freedom)
    if banded:  # Two planes share each of the sensor's rows.
        rows = rng.normal(0, read * rng.uniform(0, 0.3), (len(light), 1, 2))
        light += rows[..., np.arange(light.shape[2]) // 2 % 2]
    if hot:
        count = rng.poisson(light.size * 10 ** rng.uniform(-4.5, -3.3))
        light.flat[rng.integers(light.size, size=count)] += 10 ** rng.uniform(-1.5, 0.2, count)
    return light.clip(0) if clipped else light
