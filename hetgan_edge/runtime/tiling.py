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
    options = []
    for rows in range(1, height // stride + 2):
        tall = round_up(-(-(height + (rows - 1) * overlap) // rows), stride)
        wide = min(area // tall // stride * stride, round_up(width, stride))
        if (rows == 1 or tall > overlap) and (wide >= width or wide > overlap):
            options.append(
                (plan_axis(height, geometry, tall, False), plan_axis(width, geometry, wide, False))
            )
        if tall * tall < area / 4 and options:
            break
    return min(options, key=lambda axes: math.prod(map(_computed, axes)))


def _computed(spans: list[Span]) -> int:
    return sum(span.read.stop - span.read.start for span in spans)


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
    count = -(-(padded - 2 * halo) // (tile - 2 * halo))
    if not fixed:
        tile = round_up(-(-(padded - 2 * halo) // count), stride) + 2 * halo
    spans, done = [], 0
    while done < length:
        start = min(max(done - halo, 0), padded - tile)
        end = length if start + tile == padded else start + tile - halo
        spans.append(Span(slice(start, start + tile), slice(done, end)))
        done = end
    return spans
