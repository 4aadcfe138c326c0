"""Sliding windows, a tile at a time, so that no metric holds image-sized temporaries."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hetgan_edge.images.pixels import Pixels

# A tile of float64 and its temporaries stay in cache.
TILE_SIDE = 192

Tile = tuple[slice, slice]


def tiles(shape: Sequence[int], border: int = 0, side: int = TILE_SIDE) -> Iterator[Tile]:
    """Tiles that cover all but the `border` of an image."""
    bottom, right = shape[0] - border, shape[1] - border
    for top in range(border, bottom, side):
        for left in range(border, right, side):
            yield np.s_[top : min(top + side, bottom), left : min(left + side, right)]


def scaled(tile: Tile, factor: int) -> Tile:
    rows, columns = (slice(span.start * factor, span.stop * factor) for span in tile)
    return rows, columns


def around(plane: Pixels, tile: Tile, reach: int) -> Pixels:
    """The tile with `reach` more on each side, as float64. Edge pixels act as mirrors."""
    inside = tuple(slice(max(span.start - reach, 0), span.stop + reach) for span in tile)
    missing = [
        (max(reach - span.start, 0), max(span.stop + reach - length, 0))
        for span, length in zip(tile, plane.shape, strict=True)
    ]
    patch = plane[inside].astype(np.float64)
    return np.pad(patch, missing, mode="reflect") if any(map(any, missing)) else patch


def correlate(patch: Pixels, kernel: Pixels, step: int = 1) -> Pixels:
    """With a square kernel, at every `step`th place where it fits."""
    side = len(kernel)
    # One matrix product applies every column of the kernel; shifted sums then join them.
    columns = kernel.T @ _row_windows(patch, side, step)
    width = patch.shape[1] - side + 1
    total = columns[:, 0, :width:step].copy()
    for x in range(1, side):
        total += columns[:, x, x : x + width : step]
    return total


def smooth(patch: Pixels, taps: Pixels, step: int = 1) -> Pixels:
    """`correlate` with the outer product of `taps`."""
    for _ in range(2):
        patch = np.ascontiguousarray((taps @ _row_windows(patch, len(taps), step)).T)
    return patch


def _row_windows(patch: Pixels, side: int, step: int) -> Pixels:
    (height, width), (down, across) = patch.shape, patch.strides
    return as_strided(
        patch, ((height - side) // step + 1, side, width), (down * step, down, across)
    )
