"""From a clean photo, what a model of any signature is given and what it should give back."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.noise import CameraNoise, GaussianNoise
from hetgan_edge.images.pixels import Pixels, pad_to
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
    if (scale := signature.scale) == 1:
        return noise.add(photo, rng, dtype), photo
    height, width = (max(side // scale, 1) for side in photo.shape[:2])
    clean = pad_to(photo, scale, scale)[: height * scale, : width * scale]
    return noise.add(bicubic(clean, height, width), rng, dtype), clean


def baseline(signature: Signature, given: Pixels) -> Pixels:
    """The output that needs no model: the input itself, enlarged bicubically if need be."""
    if signature.scale == 1:
        return given
    return bicubic(given, *signature.output_shape(*given.shape[:2])[:2])
