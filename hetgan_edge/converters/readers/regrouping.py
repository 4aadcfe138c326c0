"""The operator that takes a tensor's values from any list of places."""

import math
from collections.abc import Collection

import numpy as np

from hetgan_edge.converters.readers.views import Positions
from hetgan_edge.graph.ir import Pair, Shape
from hetgan_edge.graph.ops.general import Gather, Rearrange

# TFLite slices no more.
MOST_AXES = 5


def regrouping(
    places: Positions,
    total: int,
    ends: tuple[int, Shape, Pair | None],
    pixel_counts: Collection[int],
) -> Rearrange | Gather:
    """`places` are flat, among `total` values in NHWC order. `ends` are the fields that both have.

    An axis that holds a whole image of one of `pixel_counts` is taken to follow the image's size.
    """
    if cut := _as_cut(places, total):
        lengths, starts, counts, order = cut
        whole = [axis for axis, length in enumerate(lengths) if length == counts[axis]]
        pixels = sorted(pixel_counts, reverse=True)
        for axis in [axis for count in pixels for axis in whole if not lengths[axis] % count][:1]:
            lengths[axis] = counts[axis] = -1
        return Rearrange(*ends, *map(tuple, (lengths, starts, counts, order)))
    run = math.gcd(_run(places, 1), total)
    run = math.gcd(run, int(np.gcd.reduce(places[::run])))
    return Gather(*ends, total, run, (places[::run] // run).astype(np.int32))


def _run(places: Positions, step: int) -> int:
    """The longest equal runs that `places` fall into, in each of which they rise by `step`."""
    return int(np.gcd.reduce(np.flatnonzero(np.diff(places) != step) + 1, initial=len(places)))


def _as_cut(places: Positions, total: int) -> list[list[int]] | None:
    """The lengths, starts, counts and order of a `Rearrange`, if the places are that regular."""
    counts, first = dict[int, int](), int(places[0])
    while len(places) > 1:  # Each of the result's axes, from the last, is a count and a step.
        step = int(places[1] - places[0])
        if (run := _run(places, step)) == 1 or step < 1 or step in counts:
            return None
        counts[step], places = run, places[::run]
    steps = sorted({*counts, 1}, reverse=True)
    spans = list(zip([total, *steps], steps, strict=False))
    if len(steps) > MOST_AXES or any(span % step for span, step in spans):
        return None
    lengths = [span // step for span, step in spans]
    starts = [int(start) for start in np.unravel_index(first, lengths)]
    taken = [counts.get(step, 1) for step in steps]
    if any(a + b > length for a, b, length in zip(starts, taken, lengths, strict=True)):
        return None
    order = [steps.index(step) for step in dict.fromkeys([*reversed(counts), 1])]
    return [lengths, starts, taken, order]
