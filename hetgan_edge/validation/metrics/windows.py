"""Sliding windows, a tile at a time, so that no metric holds image-sized temporaries."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
    return np.pad(plane[inside].astype(np.float64), missing, mode="reflect")


def correlate(patch: Pixels, kernel: Pixels, step: int = 1) -> Pixels:
    """With a square kernel, at every `step`th place where it fits."""
    side = len(kernel)
    # One matrix product applies every column of the kernel; shifted sums then join them.
    columns = kernel.T @ _row_windows(patch, side, step)
    width = patch.shape[1] - side + 1
    return np.sum([columns[:, x, x : x + width : step] for x in range(side)], axis=0)


def smooth(patch: Pixels, taps: Pixels, step: int = 1) -> Pixels:
    """`correlate` with the outer product of `taps`."""
    for _ in range(2):
        patch = np.ascontiguousarray((taps @ _row_windows(patch, len(taps), step)).T)
    return patch


def _row_windows(patch: Pixels, side: int, step: int) -> Pixels:
    return sliding_window_view(patch, side, axis=0)[::step].swapaxes(1, 2)
