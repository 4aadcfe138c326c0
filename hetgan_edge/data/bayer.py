"""Bayer RAW as four packed planes: red, the green beside it, the green below it, and blue."""

import numpy as np

from hetgan_edge.images.pixels import Floats, Pixels, pad_to, to_float
from hetgan_edge.images.resizing import bicubic

GAMMA = 2.2

# Of the twelve values in an RGB block of two by two, those that an RGGB filter passes.
SAMPLED = [0, 4, 7, 11]


def even(photo: Pixels) -> Pixels:
    photo = pad_to(photo, 2, 2)
    return photo[: len(photo) // 2 * 2, : photo.shape[1] // 2 * 2]


def packed(image: Pixels) -> Pixels:
    """Each block of two by two as channels, in the order (row, column, channel)."""
    height, width = len(image) // 2, image.shape[1] // 2
    return image.reshape(height, 2, width, -1).swapaxes(1, 2).reshape(height, width, -1)


def sensor_planes(photo: Pixels) -> Floats:
    """The light that a sensor would have measured, from an RGB photo of even sides."""
    # CPUs round a power of float32 apart, and one changed count would change all later noise.
    light = np.power(to_float(packed(photo)[..., SAMPLED]), np.float32(GAMMA), dtype=np.float64)
    return light.astype(np.float32)


def developed(planes: Floats) -> Floats:
    """A plain RGB photo at twice the size."""
    colours = np.dstack([planes[..., 0], planes[..., 1:3].mean(2), planes[..., 3]])
    photo: Floats = bicubic(colours, 2 * len(planes), 2 * planes.shape[1]).clip(0, 1) ** (1 / GAMMA)
    return photo
