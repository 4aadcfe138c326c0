"""Generated textures: fine detail that a photo model must not take for noise.

Fur and cloth have a direction or a period, which noise lacks. Felt, plaster and stone have
neither. They differ from noise in shading all colours together, and in ending where their object
does.
"""

from collections.abc import Callable

import numpy as np
from scipy.fft import fftfreq, irfft2, rfft2, rfftfreq
from scipy.ndimage import gaussian_filter

from hetgan_edge.images.pixels import Floats

# The deviation of the shading, as a share of the brightness.
DEPTHS = 0.012, 0.2

# Takes frequencies along a direction and across it, in cycles a pixel, and gives their gains.
Spectrum = Callable[[Floats, Floats], Floats]


def with_texture(clean: Floats, rng: np.random.Generator) -> Floats:
    """`clean` (side, side, C), with all of it or one of its objects shaded by a texture."""
    kinds = (_streaks, _weave, _tufts, _grain, _grain)
    pattern = kinds[rng.integers(len(kinds))](len(clean), rng)
    pattern *= np.exp(rng.uniform(0, 0.4) * _swells(len(clean), rng))
    shading = _log_uniform(*DEPTHS, rng) * _standardised(pattern)
    if rng.random() < 0.6:
        shading *= _an_object(clean, rng)
    # Light that bounces within a surface deepens the colour of its shadows.
    reach = np.sqrt(clean * clean.max(2, keepdims=True)) if rng.random() < 0.5 else clean
    textured: Floats = (clean + reach * shading[..., None]).clip(0, 1).astype(np.float32)
    return textured


def _streaks(side: int, rng: np.random.Generator) -> Floats:
    """Long fur, or wood."""
    return _field(side, _bell(rng.uniform(0.005, 0.05), rng.uniform(0.05, 0.25)), rng)


def _weave(side: int, rng: np.random.Generator) -> Floats:
    threads, pitch = _bell(rng.uniform(0.01, 0.05), 0.015), rng.uniform(0.08, 0.35)
    return _field(side, lambda u, v: threads(u, abs(v) - pitch) + threads(v, abs(u) - pitch), rng)


def _tufts(side: int, rng: np.random.Generator) -> Floats:
    """Plush, or carpet: short streaks, whose direction changes from place to place."""
    width = rng.uniform(0.08, 0.22)
    spectrum = _bell(width / rng.uniform(2, 5), width)
    return np.sum([_field(side, spectrum, rng) * np.exp(_swells(side, rng)) for _ in range(3)], 0)


def _grain(side: int, rng: np.random.Generator) -> Floats:
    """Felt, plaster, leather or stone."""
    width, slope = _log_uniform(0.06, 0.3, rng), rng.uniform(-1, 0.5)
    softness = _bell(width / rng.uniform(1, 1.6), width)
    field = _field(side, lambda u, v: softness(u, v) * np.power(np.hypot(u, v) + 0.03, slope), rng)
    match rng.integers(4):
        case 0:  # A relief, lit from one side.
            return np.gradient(field, axis=int(rng.integers(2)))
        case 1:  # Light or dark flecks.
            return gaussian_filter(np.exp(0.7 * field), 0.5) * int(rng.choice((-1, 1)))
    return field


def _bell(along: float, across: float) -> Spectrum:
    return lambda u, v: np.exp(-0.5 * ((u / along) ** 2 + (v / across) ** 2))


def _field(side: int, spectrum: Spectrum, rng: np.random.Generator) -> Floats:
    """Gaussian noise with this spectrum, turned by any angle."""
    down, right = fftfreq(side)[:, None].astype(np.float32), rfftfreq(side).astype(np.float32)
    angle = rng.uniform(0, np.pi)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    gains = spectrum(down * cos + right * sin, right * cos - down * sin)
    white = rfft2(rng.standard_normal((side, side), np.float32))
    return _standardised(irfft2(white * gains, (side, side)))


def _swells(side: int, rng: np.random.Generator) -> Floats:
    """A field that changes over tens of pixels."""
    return _field(side, _bell(0.02, 0.02), rng)


def _an_object(clean: Floats, rng: np.random.Generator) -> Floats:
    """From 0 to 1: how near each pixel's colour is to that of a random one."""
    colours = gaussian_filter(clean, 1, axes=(0, 1))
    distances = np.square(colours - colours[tuple(rng.integers(len(clean), size=2))]).mean(2)
    near: Floats = np.exp(-np.square(distances / rng.uniform(0.06, 0.2) ** 2))
    return near


def _standardised(field: Floats) -> Floats:
    standard: Floats = (field - field.mean()) / (field.std() + 1e-9)
    return standard


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
