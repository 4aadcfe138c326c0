"""Denoising pixels of any depth and channel count with a model that takes only one of each."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.errors import InputError
from hetgan_edge.images.header import MOST_PIXELS
from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float, white, with_channels
from hetgan_edge.images.resizing import repeated
from hetgan_edge.photos.strength import Strength
from hetgan_edge.photos.tone import Tone, find_tone
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.tasks.catalogue import TASKS

# Grey noise repeated in three channels is root three times the luma noise of colour noise.
GREY_CONTRAST = 1 / math.sqrt(3)
PATTERN_SIDE = 251
# In levels of 255, as much noise as to show a model whose card gives no sigma.
STRONG_SIGMA = 15


def tone_for(denoiser: Denoiser, colour: Pixels, alpha: Pixels | None) -> Tone | None:
    """The curve, if any, that brings a photo into this model's range."""
    if not TASKS[denoiser.task].removes_noise:  # Its work would be undone on the way back.
        return None
    noise = _gaussian_noise(denoiser)
    sigma = float(np.max(noise.sigma)) if noise else 0.0
    return find_tone(colour, alpha, (sigma or STRONG_SIGMA) / 255)


def denoise_pixels(
    denoiser: Denoiser,
    colour: Pixels,
    strength: Strength,
    progress: Progress = silent,
    tone: Tone | None = None,
) -> Pixels:
    """`colour` (height, width, 1, 3 or 4 channels) denoised, in the same channels and type.

    The model sees the pixels through `tone`, and its change comes back the same way.
    """
    engine, channels = denoiser.engine, colour.shape[2]
    scale, taken = engine.signature.scale, engine.signature.channels
    if scale > 1 and colour[..., 0].size * scale**2 > MOST_PIXELS:
        raise InputError(
            f"{denoiser.name}: would enlarge a {colour.shape[1]}x{len(colour)} photo past the "
            f"limit of {MOST_PIXELS // 10**6} megapixels"
        )
    restores = TASKS[denoiser.task].has_references
    if not restores and channels == 4:
        raise _not_for_inks(denoiser)
    if channels == 3 and restores and _is_grey(colour):
        grey = denoise_pixels(denoiser, colour[..., :1], strength, progress, tone)
        return np.repeat(grey, 3, axis=2)
    if channels == taken and colour.dtype == np.uint8:
        if strength == Strength(1, 1):
            return denoiser(colour, progress=progress)
        return denoiser.map_tiles(
            colour, lambda tile, _: strength.blend(tile, denoiser.run_tile(tile)), None, progress
        )

    change = partial(_change, denoiser)
    grey_change = _through_colour(denoiser, change) if taken == 3 else lambda x, _: change(x)

    def process(tile: Pixels, corner: tuple[int, int]) -> Pixels:
        image = to_float(tile)
        shown = tone.forward(image) if tone else image
        first = 3 if taken == 3 <= channels else 0
        changes = [change(shown[..., :3])] if first else []
        changes += [grey_change(shown[..., i : i + 1], corner) for i in range(first, channels)]
        step = np.dstack(changes)
        if tone:
            step = tone.back(shown + step) - tone.back(shown)
        return from_float((repeated(image, scale) + strength.scale(step)).clip(0, 1), tile.dtype)

    return denoiser.map_tiles(colour, process, progress=progress)


def with_its_alpha(
    denoiser: Denoiser, colour: Pixels, alpha: Pixels | None, progress: Progress = silent
) -> tuple[Pixels, Pixels | None]:
    """What a model that takes RGBA makes of both. A photo with no alpha is opaque, and stays so."""
    if colour.shape[2] == 4:
        raise _not_for_inks(denoiser)
    opaque = np.full_like(colour[..., :1], white(colour.dtype))
    planes = np.dstack([with_channels(colour, 3), opaque if alpha is None else alpha])
    output = denoiser(planes, progress=progress)
    output = output.clip(0, 1) if output.dtype.kind == "f" else output
    gives_alpha = alpha is not None and output.shape[2] == 4
    return with_channels(output[..., :3], colour.shape[2]), output[
        ..., 3:
    ] if gives_alpha else alpha


def _not_for_inks(denoiser: Denoiser) -> InputError:
    return InputError(f"{denoiser.name}: is for RGB, and would not do its work on CMYK inks")


def _gaussian_noise(denoiser: Denoiser) -> GaussianNoise | None:
    if denoiser.sigma is not None:
        return GaussianNoise(sigma=denoiser.sigma)
    card = denoiser.engine.card
    noise = card.noise if card and TASKS[denoiser.task].has_references else None
    return noise if isinstance(noise, GaussianNoise) else None


def _is_grey(colour: Pixels) -> bool:
    return all(
        (rows == rows[..., :1]).all() for rows in np.array_split(colour, len(colour) // 64 + 1)
    )


def _change(denoiser: Denoiser, tile: Floats) -> Floats:
    """What the model adds to `tile`. Added to the original, it keeps depth that int8 cannot."""
    encoding = denoiser.engine.input
    seen = encoding.decode(encoding.encode(tile), tile.dtype)
    change: Floats = denoiser.run_tile(tile) - repeated(seen, denoiser.engine.signature.scale)
    return change


def _through_colour(
    denoiser: Denoiser, change: Callable[[Floats], Floats]
) -> Callable[[Floats, tuple[int, int]], Floats]:
    """A colour model's change to a grey tile.

    A model for Gaussian noise takes noise that is the same in every channel for detail. So the
    tile is made to look like colour noise: less contrast, plus noise that sums to zero.
    """
    noise = _gaussian_noise(denoiser)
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
