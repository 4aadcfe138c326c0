"""A denoiser, which may be told the noise as a level or a map."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.arrays import Example
from hetgan_edge.data.noise import CameraNoise, GaussianNoise, PlainNoise
from hetgan_edge.images.pixels import Pixels, from_float, to_float
from hetgan_edge.tasks.task import Task

# The range over which models that take a noise level are usually reported.
USUAL_LEVELS = GaussianNoise(sigma=(15, 50))


class Denoise(Task):
    name = "denoise"
    removes_noise = True

    @property
    def is_told(self) -> bool:
        return self.signature.has_extra_plane

    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        if self.is_told and isinstance(noise, GaussianNoise):
            sigma = noise.sigma
            if isinstance(sigma, tuple):
                # A third are at the light end, where most detail is kept and int8 costs most.
                share, (low, high) = np.clip(rng.uniform(-0.55, 1.1), 0, 1), sorted(sigma)
                sigma = round(low + share * (high - low))
            return with_level(GaussianNoise(sigma=sigma).add(photo, rng, dtype), sigma), photo
        if isinstance(noise, CameraNoise) and (coarsen := noise.coarsening(rng)):
            height, width = photo.shape[:2]
            top, left = ((side - coarsen.span(side)) // 2 for side in (height, width))
            middle = photo[top:, left:][: coarsen.span(height), : coarsen.span(width)]
            pair = coarsen(noise.add(middle, rng), to_float(middle))
            noisy, clean = (image[:height, :width] for image in pair)
            noisy, photo = from_float(noisy, dtype), from_float(clean, photo.dtype)
        else:
            noisy = noise.add(photo, rng, dtype)
        return self.given(noisy, photo), photo

    def given(self, noisy: Pixels, clean: Pixels) -> Pixels:
        return with_level(noisy, sigma_between(noisy, clean)) if self.is_told else noisy


def sigma_between(noisy: Pixels, clean: Pixels) -> float:
    return 255 * float(np.std(to_float(noisy) - to_float(clean)))


def with_level(noisy: Pixels, sigma: float) -> Pixels:
    plane = np.full((*noisy.shape[:2], 1), sigma / 255, np.float32)
    return np.dstack([noisy, from_float(plane, noisy.dtype)])
