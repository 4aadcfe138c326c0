"""Cutting an image into tiles whose results join into exactly the whole-image result.

Tiles start at multiples of the stride, overlap by the halo and lie inside the image, so the
image's border is a tile's border and gets the same zero padding.
"""

import math
from dataclasses import dataclass

from hetgan_edge.graph.geometry import Geometry


@dataclass(frozen=True)
class Span:
    """Along one axis: a tile covers `read`, and its result is used for `keep`."""

    read: slice
    keep: slice

    @property
    def inside(self) -> slice:
        """`keep`, counted from the tile's start."""
        return slice(self.keep.start - self.read.start, self.keep.stop - self.read.start)

    def scaled(self, scale: int) -> "Span":
        """The same span in an output that is `scale` times as large."""
        return Span(*(slice(s.start * scale, s.stop * scale) for s in (self.read, self.keep)))


def round_up(length: int, stride: int) -> int:
    return -(-length // stride) * stride


def plan_free(
    height: int, width: int, geometry: Geometry, area: int
) -> tuple[list[Span], list[Span]]:
    """Of the grids of equal tiles within `area` pixels, the one that computes the fewest."""
    stride, overlap = geometry.stride, 2 * geometry.halo
    least, best = math.inf, None
    for rows in range(1, height // stride + 2):
        reads = height + (rows - 1) * overlap
        if reads * width >= least:
            break  # These rows' halos alone cost more.
        tall = round_up(-(-reads // rows), stride)
        wide = min(area // tall // stride * stride, round_up(width, stride))
        if (rows == 1 or tall > overlap) and (wide >= width or wide > overlap):
            cost = math.prod(_split(height, geometry, tall) + _split(width, geometry, wide))
            if cost < least:
                least, best = cost, (tall, wide)
        if tall * tall < area / 4 and best:
            break
    assert best
    return plan_axis(height, geometry, best[0], False), plan_axis(width, geometry, best[1], False)


def _split(length: int, geometry: Geometry, tile: int) -> tuple[int, int]:
    """The fewest tiles of at most `tile` pixels that cover `length`, and their least size."""
    padded, overlap = round_up(length, geometry.stride), 2 * geometry.halo
    if padded <= tile:
        return 1, padded
    count = -(-(padded - overlap) // (tile - overlap))
    return count, round_up(-(-(padded - overlap) // count), geometry.stride) + overlap


def plan_axis(length: int, geometry: Geometry, tile: int, fixed: bool) -> list[Span]:
    """Equal tiles of `tile` pixels or, unless `fixed`, the smallest that need no more tiles.

    The last may reach past `length`, into mirror padding.
    """
    stride = geometry.stride
    padded = max(round_up(length, stride), tile if fixed else 0)
    if padded <= tile:
        return [Span(slice(0, padded), slice(0, length))]
    halo = geometry.halo
    assert tile > 2 * halo
    if not fixed:
        _, tile = _split(length, geometry, tile)
    spans, done = [], 0
    while done < length:
        start = min(max(done - halo, 0), padded - tile)
        end = length if start + tile == padded else start + tile - halo
        spans.append(Span(slice(start, start + tile), slice(done, end)))
        done = end
    return spans
