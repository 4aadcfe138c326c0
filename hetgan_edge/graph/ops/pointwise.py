"""Operators that work on each pixel alone."""

from dataclasses import dataclass, replace
from typing import Literal, assert_never

import numpy as np

from hetgan_edge.graph.ops.rules import (
    MOVES,
    PINNED,
    Ids,
    IntegerForm,
    Operator,
    Pair,
    QParams,
    ScaleRatio,
    Shape,
    Ties,
    channel_by_channel,
)

SIGMOID_QPARAMS = QParams(1 / 256, -128)


class _EachValue(Operator):
    """An input with one channel, row or column is repeated to match the other."""

    def shape(self, inputs: list[Shape]) -> Shape:
        finest = min(inputs, key=lambda shape: (shape.spacing, shape.ragged))
        return replace(finest, channels=max(shape.channels for shape in inputs))

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        heights, widths = ({*sides} - {1} for sides in zip(*inputs, strict=True))
        fits = len(heights) <= 1 and len(widths) <= 1
        return (max(heights, default=1), max(widths, default=1)) if fits else None

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first, last


@dataclass(frozen=True)
class Arithmetic(_EachValue):
    kind: Literal["add", "sub", "mul", "div"]

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        if self.kind in ("add", "sub"):
            return channel_by_channel(inputs, output)
        features, gate = sorted(inputs, key=len, reverse=True) if self.kind == "mul" else inputs
        return [(features, output), (gate, PINNED)]

    def integer_form(self) -> IntegerForm | None:
        match self.kind:
            case "add" | "sub":
                return IntegerForm(ScaleRatio(2.0**-9, 128.0))
            case "mul":
                return IntegerForm(ScaleRatio(2.0**-15, 128.0, product=True))
            case "div":
                return None  # A divisor could round to zero.
            case _:
                assert_never(self.kind)


@dataclass(frozen=True)
class Clip(_EachValue):
    """Only the node's clamp, where no producer can take it."""

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return channel_by_channel(inputs, output)

    def integer_form(self) -> IntegerForm:
        return IntegerForm()


@dataclass(frozen=True)
class LeakyRelu(_EachValue):
    slope: float

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return channel_by_channel(inputs, output)

    def integer_form(self) -> IntegerForm:
        return IntegerForm(ScaleRatio(1 / (200 * self.slope), 64.0, whole_at=256 * self.slope))


ActivationKind = Literal[
    "sigmoid",
    "tanh",
    "elu",
    "gelu",
    "gelu_tanh",
    "mish",
    "exp",
    "log",
    "sin",
    "cos",
    "sqrt",
    "reciprocal",
]


@dataclass(frozen=True)
class Activation(_EachValue):
    """A function of one value that is not linear on either side of zero."""

    kind: ActivationKind

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(inputs[0], PINNED), (output, PINNED)]

    def integer_form(self) -> IntegerForm | None:
        match self.kind:
            case "sigmoid":
                return IntegerForm(output=SIGMOID_QPARAMS)
            case "tanh":
                return IntegerForm(output=QParams(1 / 128, 0))
            case "elu" | "gelu" | "gelu_tanh":
                return IntegerForm()
            case "mish":
                return None  # No back end has a kernel, and it is computed through a division.
            case "sin" | "cos":
                return None  # No back end has an integer kernel.
            case "exp" | "log" | "sqrt" | "reciprocal":
                return None  # Their inputs or outputs span too many orders of magnitude.
            case _:
                assert_never(self.kind)


@dataclass(frozen=True)
class Softmax(_EachValue):
    """Over the channels."""

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(inputs[0], PINNED), (output, PINNED)]

    def integer_form(self) -> None:
        """Eight bits cannot hold weights of which hundreds sum to one."""


@dataclass(frozen=True)
class Concat(Operator):
    """Along the channels."""

    def shape(self, inputs: list[Shape]) -> Shape:
        return replace(inputs[0], channels=sum(shape.channels for shape in inputs))

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        return inputs[0] if len({*inputs}) == 1 else None

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first, last

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(np.concatenate(inputs), output)]

    def integer_form(self) -> IntegerForm:
        return MOVES


Pointwise = Arithmetic | Clip | LeakyRelu | Activation | Softmax | Concat
