"""From a clean photo, what a model of any signature is given and what it should give back."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.noise import CameraNoise, GaussianNoise
from hetgan_edge.images.pixels import Pixels, from_float, pad_to, to_float
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.signature import Signature


def example(
    signature: Signature,
    photo: Pixels,
    noise: GaussianNoise | CameraNoise,
    rng: np.random.Generator,
    dtype: DTypeLike,
) -> tuple[Pixels, Pixels]:
    """The model's input, as `dtype`, and the clean output."""
    if signature.kind == "noise level":
        if isinstance(noise, GaussianNoise) and isinstance(noise.sigma, tuple):
            noise = GaussianNoise(sigma=round(rng.uniform(min(noise.sigma), max(noise.sigma))))
        sigma = float(np.mean(noise.sigma)) if isinstance(noise, GaussianNoise) else None
        return with_level(noise.add(photo, rng, dtype), photo, sigma), photo
    if (scale := signature.scale) == 1:
        return noise.add(photo, rng, dtype), photo
    height, width = (max(side // scale, 1) for side in photo.shape[:2])
    clean = pad_to(photo, scale, scale)[: height * scale, : width * scale]
    return noise.add(bicubic(clean, height, width), rng, dtype), clean


def with_level(noisy: Pixels, clean: Pixels, sigma: float | None = None) -> Pixels:
    """`noisy` and a plane of its `sigma`, which is measured if it is not given."""
    if sigma is None:
        sigma = 255 * float(np.std(to_float(noisy) - to_float(clean)))
    plane = np.full((*noisy.shape[:2], 1), sigma / 255, np.float32)
    return np.dstack([noisy, from_float(plane, noisy.dtype)])


def baseline(signature: Signature, given: Pixels) -> Pixels:
    """The output that needs no model: the input itself, enlarged bicubically if need be."""
    given = given[..., : signature.channels]
    if signature.scale == 1:
        return given
    return bicubic(given, *signature.output_shape(*given.shape[:2])[:2])
