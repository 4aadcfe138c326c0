"""A DNG through a model. Its stored values change in place, a plane or a strip at a time."""

import numpy as np

from hetgan_edge.data.raw_noise import stabiliser_for
from hetgan_edge.data.stabiliser import Stabiliser
from hetgan_edge.images.dng.file import Dng
from hetgan_edge.images.dng.planes import Plane, planes_of, stacked
from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float
from hetgan_edge.photos.any_pixels import denoise_pixels, tone_for
from hetgan_edge.photos.strength import Strength
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.denoiser import Denoiser

# Few enough values for their temporaries to stay in the cache.
STRIP_VALUES = 100_000
# Room in a 16-bit photo for a linear DNG's noise below black.
PEDESTAL = 1 / 256


def denoise_mosaic(denoiser: Denoiser, dng: Dng, strength: float, progress: Progress) -> str | None:
    """Gives anything that the user should be told."""
    planes, card = planes_of(dng), denoiser.engine.card
    if not (card and card.transform):
        light = stacked(planes)
        output, peak = denoiser(light, progress=progress), min(float(light.max()), 1.0)
        for index, plane in enumerate(planes):
            _store(plane, plane.cropped(output[..., index]), strength, peak)
        return None
    stabiliser, stated = stabiliser_for(dng, planes, card.transform)
    eight_bit = denoiser.engine.input.pixel_mask is not None
    dtype = np.uint8 if eight_bit else np.float32
    shown = np.stack([_shown(plane, stabiliser, dtype) for plane in planes], 2)
    output = denoiser(shown, progress=progress)
    del shown
    kept = np.float32(stabiliser.kept)
    for index, plane in enumerate(planes):
        for rows in _strips(plane):
            made = to_float(plane.cropped(output[..., index])[rows])
            result = made + kept * (stabiliser.forward(plane.light(rows)) - made)
            _store(plane, stabiliser.back(result), strength, stabiliser.peak, rows)
    return None if stated else "its noise was measured, as it states none that fits its pixels"


def denoise_linear(denoiser: Denoiser, dng: Dng, strength: Strength, progress: Progress) -> None:
    """Its colours are already interpolated, so a photo model takes it as a deep, linear photo."""
    planes, scale = planes_of(dng), np.float32(1 - PEDESTAL)
    photo = np.dstack([from_float(p.light() * scale + PEDESTAL, np.uint16) for p in planes])
    output = denoise_pixels(denoiser, photo, strength, progress, tone_for(denoiser, photo, None))
    for index, plane in enumerate(planes):
        peak = min(float(plane.light().max()), 1.0)
        for rows in _strips(plane):
            change = to_float(output[rows, :, index]) - to_float(photo[rows, :, index])
            _store(plane, plane.light(rows) + change / scale, 1.0, peak, rows)


def _strips(plane: Plane) -> list[slice]:
    step = max(STRIP_VALUES // plane.codes.shape[1], 1)
    return [slice(top, top + step) for top in range(0, len(plane.codes), step)]


def _shown(plane: Plane, stabiliser: Stabiliser, dtype: type[np.generic]) -> Pixels:
    strips = (stabiliser.forward(plane.light(rows)).clip(0, 1) for rows in _strips(plane))
    return plane.padded(np.concatenate([from_float(strip, dtype) for strip in strips]))


def _store(
    plane: Plane, result: Floats, strength: float, peak: float, rows: slice = slice(None)
) -> None:
    """A developer rebuilds clipped highlights only if they stay clipped. A hot pixel need not."""
    light = plane.light(rows)
    clipped = (light >= np.float32(peak * 0.9999)) & (result > np.float32(peak / 2))
    result = np.minimum(result, np.float32(peak))
    plane.store(result if strength == 1 else light + strength * (result - light), clipped, rows)
