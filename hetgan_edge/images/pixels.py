"""Pixel arrays: (height, width, channels), as uint8, uint16, or float from 0 to 1."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Pixels = NDArray[Any]
Floats = NDArray[np.float32]

BT601 = np.array([0.299, 0.587, 0.114], np.float32)


def white(dtype: DTypeLike) -> int:
    """The value of full brightness."""
    return 1 if np.dtype(dtype).kind == "f" else 256 ** np.dtype(dtype).itemsize - 1


def to_float(pixels: Pixels) -> Floats:
    return np.divide(pixels, white(pixels.dtype), dtype=np.float32)


def from_float(image: Pixels, dtype: DTypeLike) -> Pixels:
    """Clip and round to an integer type. Float types are left unclipped."""
    if np.dtype(dtype).kind == "f":
        return image.astype(dtype, copy=False)
    return np.rint(image.clip(0, 1) * white(dtype)).astype(dtype)


def with_channels(pixels: Pixels, channels: int) -> Pixels:
    """Grey repeated to RGB, or RGB reduced to its luma."""
    if pixels.shape[2] == channels:
        return pixels
    if channels == 3:
        return np.repeat(pixels, 3, axis=2)
    return from_float(to_float(pixels) @ BT601[:, None], pixels.dtype)


def pad_to(pixels: Pixels, height: int, width: int) -> Pixels:
    """Mirror the bottom and right edges until the image is at least this large."""
    rows, columns = max(height - pixels.shape[0], 0), max(width - pixels.shape[1], 0)
    if not rows and not columns:
        return pixels
    return np.pad(pixels, [(0, rows), (0, columns), (0, 0)][: pixels.ndim], mode="symmetric")


def centre_crop(pixels: Pixels, side: int) -> Pixels:
    top, left = (max(length - side, 0) // 2 for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]
