"""Denoising pixels of any depth and channel count with a model that takes only one of each."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.strength import Strength

# Grey noise repeated in three channels is root three times the luma noise of colour noise.
GREY_CONTRAST = 1 / math.sqrt(3)
PATTERN_SIDE = 251


def denoise_pixels(
    denoiser: Denoiser, colour: Pixels, strength: Strength, progress: Progress = silent
) -> Pixels:
    """`colour` (height, width, 1, 3 or 4 channels) denoised, in the same shape and type."""
    engine, channels = denoiser.engine, colour.shape[2]
    if channels == 3 and _is_grey(colour):
        return np.repeat(denoise_pixels(denoiser, colour[..., :1], strength, progress), 3, axis=2)
    if channels == engine.channels and colour.dtype == np.uint8:
        if strength == Strength(1, 1):
            return denoiser(colour, progress=progress)
        return denoiser.map_tiles(
            colour, lambda tile, _: strength.blend(tile, denoiser.run_tile(tile)), None, progress
        )

    change = partial(_change, denoiser)
    grey_change = (
        _through_colour(engine, change) if engine.channels == 3 else lambda x, _: change(x)
    )

    def process(tile: Pixels, corner: tuple[int, int]) -> Pixels:
        image = to_float(tile)
        first = 3 if engine.channels == 3 <= channels else 0
        changes = [change(image[..., :3])] if first else []
        changes += [grey_change(image[..., i : i + 1], corner) for i in range(first, channels)]
        return from_float((image + strength.scale(np.dstack(changes))).clip(0, 1), tile.dtype)

    return denoiser.map_tiles(colour, process, progress=progress)


def _is_grey(colour: Pixels) -> bool:
    return all(
        (rows == rows[..., :1]).all() for rows in np.array_split(colour, len(colour) // 64 + 1)
    )


def _change(denoiser: Denoiser, tile: Floats) -> Floats:
    """What the model adds to `tile`. Added to the original, it keeps depth that int8 cannot."""
    encoding = denoiser.engine.input
    seen = encoding.decode(encoding.encode(tile), tile.dtype)
    change: Floats = denoiser.run_tile(tile) - seen
    return change


def _through_colour(
    engine: Engine, change: Callable[[Floats], Floats]
) -> Callable[[Floats, tuple[int, int]], Floats]:
    """A colour model's change to a grey tile.

    A model for Gaussian noise takes noise that is the same in every channel for detail. So the
    tile is made to look like colour noise: less contrast, plus noise that sums to zero.
    """
    own = engine.card.noise if engine.card else None
    noise = own if isinstance(own, GaussianNoise) else None
    sigma = float(np.mean(noise.sigma)) / 255 if noise else 0.0
    contrast = np.float32(GREY_CONTRAST if noise else 1)
    pattern = np.random.default_rng(0).standard_normal((PATTERN_SIDE, PATTERN_SIDE, 3), np.float32)
    pattern = (pattern - pattern.mean(2, keepdims=True)) * np.float32(sigma)

    def grey_change(tile: Floats, corner: tuple[int, int]) -> Floats:
        rows, columns = (
            (start + np.arange(n)) % PATTERN_SIDE
            for start, n in zip(corner, tile.shape, strict=False)
        )
        colour = (tile - 0.5) * contrast + 0.5 + pattern[np.ix_(rows, columns)]
        mean: Floats = change(colour.clip(0, 1)).mean(2, keepdims=True)
        return mean / contrast

    return grey_change
