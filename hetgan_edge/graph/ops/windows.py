"""Operators that slide a window over their input, and those that change its border."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.graph.ops.rules import (
    Array,
    Ids,
    IntegerForm,
    Mover,
    Operator,
    Pair,
    ScaleRatio,
    Shape,
    Ties,
)
from hetgan_edge.signature import Fill

NUMPY_FILLS: dict[Fill, Any] = {
    "zeros": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "symmetric": "symmetric",
}


@dataclass(frozen=True, eq=False)
class Conv(Operator):
    """A zero-padded convolution. `weight` is (outputs, inputs or 1 if `depthwise`, height, width).

    `padding` is the top and left amount. Unless `trailing` gives the bottom and right, they get
    what makes the output the input's size over `stride`. If `transposed`, the size is multiplied
    instead, and the padding is cropped. With `weight_scale`, each output channel's weights are
    int8 multiples of its scale.
    """

    weight: Array
    bias: Array
    stride: int = 1
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)
    depthwise: bool = False
    transposed: bool = False
    weight_scale: Array | None = None
    trailing: Pair | None = None

    @property
    def span(self) -> Pair:
        """The kernel's height and width, with dilation."""
        (height, width), (down, across) = self.weight.shape[2:], self.dilation
        return (height - 1) * down + 1, (width - 1) * across + 1

    @property
    def per_pixel(self) -> bool:
        """Whether it only mixes or scales the channels of each pixel."""
        return self.span == (1, 1) and self.stride == 1 and self.trailing is None

    def integers(self) -> NDArray[np.int8]:
        assert self.weight_scale is not None
        return np.rint(self.weight / self.weight_scale[:, None, None, None]).astype(np.int8)

    def bias_integers(self, input_scale: float) -> NDArray[np.int32]:
        assert self.weight_scale is not None
        steps = self.bias / (self.weight_scale.astype(np.float64) * input_scale)
        return np.rint(steps).astype(np.int32)

    def shape(self, inputs: list[Shape]) -> Shape:
        if self.transposed:
            spacing = inputs[0].spacing / self.stride
            return replace(inputs[0], channels=len(self.weight), spacing=spacing)
        return replace(_strided(self, inputs[0]), channels=len(self.weight))

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        if not self.transposed:
            return _positions(self, inputs[0])
        sides = zip(inputs[0], self.span, self.padding, trailing_padding(self), strict=True)
        height, width = ((n - 1) * self.stride + span - a - b for n, span, a, b in sides)
        return height, width

    def reach(self, axis: int, first: int, last: int) -> Pair:
        if not self.transposed:
            return _covered(self, axis, first, last)
        start = self.padding[axis] - self.span[axis] + 1
        return -(-(first + start) // self.stride), (last + self.padding[axis]) // self.stride

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return []  # The weights take on any gain.

    def integer_form(self) -> IntegerForm:
        return IntegerForm(ScaleRatio(0.0, 32.0, float(np.abs(self.weight).max()) / 64))


@dataclass(frozen=True)
class MaxPool(Mover):
    """`padding` and `trailing` are as for `Conv`."""

    span: Pair
    stride: int
    padding: Pair
    trailing: Pair | None = None

    def shape(self, inputs: list[Shape]) -> Shape:
        return _strided(self, inputs[0])

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        return _positions(self, inputs[0])

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return _covered(self, axis, first, last)


@dataclass(frozen=True)
class Pad(Mover):
    """Adds rows and columns: `before` at the top and left, `after` at the bottom and right.

    The `lowest` value of the tensor's type is what a maximum pads with.
    """

    before: Pair
    after: Pair
    fill: Literal["zeros", "reflect", "replicate", "lowest"]

    def shape(self, inputs: list[Shape]) -> Shape:
        return inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        sides = list(zip(inputs[0], self.before, self.after, strict=True))
        height, width = map(sum, sides)
        too_small = self.fill == "reflect" and any(n <= max(a, b) for n, a, b in sides)
        return None if too_small else (height, width)

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first - self.before[axis], last - self.before[axis]


@dataclass(frozen=True)
class Crop(Mover):
    """The inverse of `Pad`."""

    before: Pair
    after: Pair

    def shape(self, inputs: list[Shape]) -> Shape:
        return inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        sides = zip(inputs[0], self.before, self.after, strict=True)
        height, width = (n - a - b for n, a, b in sides)
        return height, width

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first + self.before[axis], last + self.before[axis]


Window = Conv | MaxPool | Pad | Crop


def trailing_padding(op: Conv | MaxPool) -> Pair:
    """The bottom and right padding (or cropping) that goes with `op.padding`."""
    bottom, right = (max(n - op.stride - p, 0) for n, p in zip(op.span, op.padding, strict=True))
    return op.trailing or (bottom, right)


def channel_map(matrix: NDArray[Any], shift: NDArray[Any] | float = 0.0) -> Conv:
    """A 1x1 convolution: dense for a matrix (outputs, inputs), depthwise for a vector."""
    weight = matrix.astype(np.float32).reshape(len(matrix), -1, 1, 1)
    bias = np.broadcast_to(shift, len(matrix)).astype(np.float32)
    return Conv(weight, bias, depthwise=matrix.ndim == 1)


def _strided(op: Conv | MaxPool, shape: Shape) -> Shape:
    ragged = shape.ragged or (op.stride > 1 and op.trailing is not None)
    return Shape(shape.channels, shape.spacing * op.stride, ragged)


def _positions(op: Conv | MaxPool, size: Pair) -> Pair:
    sides = zip(size, op.span, op.padding, trailing_padding(op), strict=True)
    height, width = ((n + a + b - span) // op.stride + 1 for n, span, a, b in sides)
    return height, width


def _covered(op: Conv | MaxPool, axis: int, first: int, last: int) -> Pair:
    start = -op.padding[axis]
    return first * op.stride + start, last * op.stride + start + op.span[axis] - 1
