"""From a clean photo, what a model of any signature is given and what it should give back."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data import bayer
from hetgan_edge.data.noise import GaussianNoise, PlainNoise
from hetgan_edge.images.pixels import Pixels, from_float, pad_to, to_float
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.signature import Signature


def photo_for(signature: Signature) -> tuple[int, int]:
    """The photo's channels, and how many times the input's side it must be."""
    if signature.deep:
        return 3, 2 if signature.kind == "raw" else 1
    return signature.channels, signature.scale


def example(
    signature: Signature,
    photo: Pixels,
    noise: PlainNoise,
    rng: np.random.Generator,
    dtype: DTypeLike,
) -> tuple[Pixels, Pixels | None]:
    """The model's input, as `dtype` unless it is deep, and the clean output if that is known."""
    match signature.kind:
        case "denoiser":
            return noise.add(photo, rng, dtype), photo
        case "upscaler":
            scale = signature.scale
            height, width = (max(side // scale, 1) for side in photo.shape[:2])
            clean = pad_to(photo, scale, scale)[: height * scale, : width * scale]
            return noise.add(bicubic(clean, height, width), rng, dtype), clean
        case "noise level":
            if isinstance(noise, GaussianNoise) and isinstance(noise.sigma, tuple):
                # A third are at the light end, where most detail is kept and int8 costs most.
                share, (low, high) = np.clip(rng.uniform(-0.55, 1.1), 0, 1), sorted(noise.sigma)
                noise = GaussianNoise(sigma=round(low + share * (high - low)))
            sigma = float(np.mean(noise.sigma)) if isinstance(noise, GaussianNoise) else None
            return with_level(noise.add(photo, rng, dtype), photo, sigma), photo
        case "raw":
            planes = bayer.sensor_planes(photo := bayer.even(photo))
            clean = planes if signature.output_channels == 4 else _as_output(signature, photo)
            return noise.add(planes, rng), clean
        case "arrays":
            parts = [
                np.full((*photo.shape[:2], each.channels), rng.random(), np.float32)
                if each.uniform
                else noise.add(_repeated(photo, each.channels), rng)
                for each in signature.inputs
            ]
            return np.dstack(parts), None


def with_level(noisy: Pixels, clean: Pixels, sigma: float | None = None) -> Pixels:
    """`noisy` and a plane of its `sigma`, which is measured if it is not given."""
    if sigma is None:
        sigma = 255 * float(np.std(to_float(noisy) - to_float(clean)))
    plane = np.full((*noisy.shape[:2], 1), sigma / 255, np.float32)
    return np.dstack([noisy, from_float(plane, noisy.dtype)])


def baseline(signature: Signature, given: Pixels) -> Pixels:
    """The output that needs no model: the first input, enlarged or developed if need be."""
    if signature.kind == "raw" and signature.output_channels != 4:
        return _as_output(signature, bayer.developed(given))
    image = _repeated(given[..., : signature.channels], signature.output_channels)
    if signature.scale == 1:
        return image
    return bicubic(image, *signature.output_shape(*given.shape[:2])[:2])


def _as_output(signature: Signature, photo: Pixels) -> Pixels:
    return bayer.packed(photo) if signature.scale == 1 else photo


def _repeated(image: Pixels, channels: int) -> Pixels:
    """Its first `channels`, starting again if it runs out."""
    return image if image.shape[2] == channels else image[..., np.arange(channels) % image.shape[2]]
