"""Pixels that nobody sees: under full transparency, a map's "no data", and NaN.

A model spreads each pixel into its neighbours, so it is shown visible pixels in their place.
"""

import numpy as np

from hetgan_edge.images.pixels import Pixels

STRIP_PIXELS = 2**17
# Further than any side of an image, while sums of a few still fit 32 bits.
FAR = 2**29


def transparent(alpha: Pixels | None) -> Pixels | None:
    """Where `alpha` hides a pixel wholly, or None if it hides none."""
    return None if alpha is None or alpha.min() > 0 else ~(alpha > 0)


def either(first: Pixels | None, second: Pixels | None) -> Pixels | None:
    return second if first is None else first if second is None else first | second


def filled(colour: Pixels, hidden: Pixels) -> Pixels:
    """A copy in which the visible pixels are mirrored across their nearest edge.

    Repeating the edge would draw its noise out into streaks, which a denoiser keeps as detail.
    """
    if hidden.all():
        return np.zeros_like(colour)
    mask, result = hidden[..., 0], colour.copy()
    height, width = mask.shape
    step = max(STRIP_PIXELS // width, 1)
    strips = [slice(top, min(top + step, height)) for top in range(0, height, step)]
    # Each column's nearest visible row beyond a strip's ends, so that a strip needs no more.
    above, below = np.full(width, -FAR, np.int32), [np.full(width, FAR, np.int32)]
    for strip in strips[:0:-1]:
        below.append(np.minimum(below[-1], _visible_rows(mask, strip, FAR).min(0)))
    for strip in strips:
        beyond = below.pop()
        if not mask[strip].any():
            above[:] = strip.stop - 1
            continue
        ups = np.maximum(np.maximum.accumulate(_visible_rows(mask, strip, -FAR)), above)
        downs = np.minimum.accumulate(_visible_rows(mask, strip, FAR)[::-1])[::-1]
        above, downs = ups[-1], np.minimum(downs, beyond)
        here = np.arange(strip.start, strip.stop, dtype=np.int32)[:, None]
        rows = np.where(here - ups <= downs - here, ups, downs)
        y, x = np.nonzero(mask[strip])
        column = _nearest_columns(abs(rows - here))[y, x]
        row, y = rows[y, column], y + strip.start
        far_row, far_column = _mirrored(y, row, height), _mirrored(x, column, width)
        seen = ~mask[far_row, far_column]
        result[y, x] = colour[np.where(seen, far_row, row), np.where(seen, far_column, column)]
    return result


def _mirrored(places: Pixels, edges: Pixels, length: int) -> Pixels:
    steps = edges - places
    mirrored: Pixels = (edges + steps - np.sign(steps)).clip(0, length - 1)
    return mirrored


def _visible_rows(mask: Pixels, strip: slice, otherwise: int) -> Pixels:
    rows = np.arange(strip.start, strip.stop, dtype=np.int32)[:, None]
    return np.where(mask[strip], np.int32(otherwise), rows)


def _nearest_columns(heights: Pixels) -> Pixels:
    """For each pixel, the column for which the steps across and then `heights` are fewest."""
    columns = np.arange(heights.shape[1], dtype=np.int32)

    def from_the_left(heights: Pixels) -> tuple[Pixels, Pixels]:
        costs = heights - columns
        least = np.minimum.accumulate(costs, 1)
        return least + columns, np.maximum.accumulate((costs == least) * columns, 1)

    left_steps, left = from_the_left(heights)
    right_steps, right = (part[:, ::-1] for part in from_the_left(heights[:, ::-1]))
    return np.where(left_steps <= right_steps, left, columns[-1] - right)
