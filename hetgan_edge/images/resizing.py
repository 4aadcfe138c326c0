"""Changing the size of pixels, and of a photo around them."""

from dataclasses import replace

import numpy as np
from PIL import Image

from hetgan_edge.images.photo import Photo
from hetgan_edge.images.pixels import Pixels, from_float, to_float
from hetgan_edge.images.stated_size import restated
from hetgan_edge.images.tiff_tags import GEOTIFF


def bicubic(pixels: Pixels, height: int, width: int) -> Pixels:
    """With Pillow's filter, which upscalers are measured against."""
    return resized(pixels, height, width, Image.Resampling.BICUBIC)


def resized(pixels: Pixels, height: int, width: int, kernel: Image.Resampling) -> Pixels:
    """Floats are not clipped."""
    result = np.empty((height, width, pixels.shape[2]), pixels.dtype)
    for channel in range(pixels.shape[2]):
        plane = Image.fromarray(to_float(pixels[..., channel]))
        plane = plane.resize((width, height), kernel)
        result[..., channel] = from_float(np.asarray(plane), pixels.dtype)
    return result


def repeated(pixels: Pixels, scale: int) -> Pixels:
    """Each pixel as a square of this side."""
    return pixels if scale == 1 else pixels.repeat(scale, 0).repeat(scale, 1)


def alpha_for(colour: Pixels, alpha: Pixels | None) -> Pixels | None:
    """`alpha` at the size of `colour`."""
    if alpha is None or alpha.shape[:2] == colour.shape[:2]:
        return alpha
    return from_float(to_float(bicubic(alpha, *colour.shape[:2])).clip(0, 1), alpha.dtype)


def with_colour(photo: Photo, colour: Pixels) -> Photo:
    """If `colour` is larger, alpha and the stated size grow, and a map loses its coordinates."""
    header = photo.header
    if colour.shape[:2] != photo.colour.shape[:2]:
        tags = header.metadata.tiff_tags
        kept = tuple(tag for tag in tags if tag.number not in GEOTIFF)
        height, width = colour.shape[:2]
        stored = (height, width) if header.metadata.orientation > 4 else (width, height)
        metadata = replace(header.metadata, tiff_tags=kept)
        header = replace(
            header,
            size=(height, width),
            metadata=restated(metadata, stored, height // len(photo.colour)),
            left_behind=header.left_behind + ("GeoTIFF tags",) * (kept != tags),
        )
    return Photo(header, colour, alpha_for(colour, photo.alpha))
