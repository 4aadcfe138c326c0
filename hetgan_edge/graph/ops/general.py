"""Operators on general tensors, such as attention's, which are not images.

A general tensor is still stored as (height, width, channels), so that every other operator and pass
applies to it: its last axis is the channels, the one before is the width, and the rest are the
height. A -1 among lengths stands for whichever follows the image's size.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.graph.ops.rules import (
    MOVES,
    PINNED,
    Array,
    Ids,
    IntegerForm,
    Mover,
    Operator,
    Pair,
    Shape,
    Ties,
)

Lengths = tuple[int, ...]


def resolved(lengths: Lengths, total: int) -> Lengths | None:
    """With a number for any -1, or None if they cannot hold `total` values."""
    known = abs(math.prod(lengths))
    found = tuple(total // known if length < 0 else length for length in lengths)
    return found if math.prod(found) == total else None


class _General(Operator):
    def reach(self, axis: int, first: int, last: int) -> None:
        return None

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(ids, PINNED) for ids in (*inputs, output)]

    def integer_form(self) -> IntegerForm | None:
        return None


@dataclass(frozen=True, eq=False)
class _Regrouping(_General):
    """It moves the values of an input of `channels` into a `result` of these `sides`.

    With no `sides` it is an image again, whose size follows from its spacing.
    """

    channels: int
    result: Shape
    sides: Pair | None

    def kept(self, total: int) -> int | None:
        """How many values it gives of `total`, or None if it cannot take so many."""
        raise NotImplementedError

    def shape(self, inputs: list[Shape]) -> Shape:
        return self.result

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        height, width = self.sides or (round(side / self.result.spacing) for side in image)
        kept = self.kept(math.prod(inputs[0]) * self.channels)
        found = kept and height and width and resolved((height, width, self.result.channels), kept)
        return (found[0], found[1]) if found else None

    def integer_form(self) -> IntegerForm:
        return MOVES


@dataclass(frozen=True, eq=False)
class Rearrange(_Regrouping):
    """Reshapes to `lengths`, takes `counts` values from `starts` on, and transposes to `order`."""

    lengths: Lengths
    starts: Lengths
    counts: Lengths
    order: Lengths

    def cut(self, total: int) -> tuple[Lengths, Lengths] | None:
        """`lengths` and `counts`, for an input of `total` values."""
        if not (lengths := resolved(self.lengths, total)):
            return None
        return lengths, tuple(n if k < 0 else k for n, k in zip(lengths, self.counts, strict=True))

    def kept(self, total: int) -> int | None:
        return math.prod(cut[1]) if (cut := self.cut(total)) else None


@dataclass(frozen=True, eq=False)
class Gather(_Regrouping):
    """Parts `total` values into runs of `run`, and takes those with these `indices`."""

    total: int
    run: int
    indices: NDArray[np.int32]

    def kept(self, total: int) -> int | None:
        return len(self.indices) * self.run if total == self.total else None


@dataclass(frozen=True)
class Join(Mover):
    """Concatenation along the height or the width, by their axes in NHWC."""

    axis: Literal[1, 2]

    def shape(self, inputs: list[Shape]) -> Shape:
        return inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        heights, widths = zip(*inputs, strict=True)
        return (sum(heights), widths[0]) if self.axis == 1 else (heights[0], sum(widths))

    def reach(self, axis: int, first: int, last: int) -> None:
        return None


@dataclass(frozen=True)
class MatMul(_General):
    """For each row of the height, the product of two (width, channels) matrices.

    With `transposed`, the first has that many channels, and is transposed first.
    """

    transposed: int | None = None

    def shape(self, inputs: list[Shape]) -> Shape:
        return Shape(inputs[1].channels, inputs[0].spacing, ragged=True)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return inputs[0][0], self.transposed or inputs[0][1]


@dataclass(frozen=True, eq=False)
class Table(_General):
    """Adds or multiplies by constant `values`, as a mask or a positional bias is.

    They are broadcast against its input of `channels`, reshaped to `lengths`.
    """

    kind: Literal["add", "mul"]
    channels: int
    lengths: Lengths
    values: Array

    def shape(self, inputs: list[Shape]) -> Shape:
        return inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        return inputs[0] if resolved(self.lengths, math.prod(inputs[0]) * self.channels) else None


General = Rearrange | Gather | Join | MatMul | Table
