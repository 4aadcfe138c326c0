"""Readying a model of any signature for photos, or refusing it."""

from dataclasses import replace

import numpy as np

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.errors import InputError
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.runtime.strength import Strength


def for_photos(
    denoiser: Denoiser, strength: Strength, sigma: float | None, threads: int | None
) -> Denoiser:
    """Another tool's file of any kind but a plain denoiser is exported first, as a module is."""
    engine, signature = denoiser.engine, denoiser.engine.signature
    if signature.deep:
        raise InputError(f"{denoiser.name}: maps {signature}, not a photo to a photo")
    if signature.scale > 1 and strength != Strength(1, 1):
        raise InputError(f"{denoiser.name}: is an upscaler, so it has no strength to set")
    if signature.kind == "noise level":
        _check_level(denoiser, sigma)
    elif sigma is not None:
        raise InputError(f"{denoiser.name}: takes no noise level; leave --sigma out")
    if signature.kind != "denoiser" and not engine.card:
        from hetgan_edge.operations.exporter import export_float

        denoiser = export_float(denoiser.name).candidate("tflite", threads).denoiser
    denoiser.require_plain_convention()
    return denoiser if sigma is None else replace(denoiser, sigma=sigma)


def _check_level(denoiser: Denoiser, sigma: float | None) -> None:
    if sigma is None:
        raise InputError(f"{denoiser.name}: takes a noise level; pass --sigma, in levels of 255")
    if not 0 <= sigma <= 255:
        raise InputError(f"--sigma must be from 0 to 255, not {sigma}")
    card = denoiser.engine.card
    if card and isinstance(card.noise, GaussianNoise) and denoiser.engine.integer_activations:
        # Stronger noise would overflow the ranges that calibration chose.
        if sigma > (most := np.max(card.noise.sigma)):
            raise InputError(
                f"{denoiser.name}: was calibrated up to sigma {most:g}, not {sigma:g}; "
                "convert it again with a wider --sigma LOW:HIGH"
            )
