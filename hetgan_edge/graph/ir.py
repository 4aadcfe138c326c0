"""`Graph`: a small, immutable description of a convolutional image-to-image network.

Every tensor is the image's size divided by a whole or reciprocal factor, so a graph has no
height or width of its own. Arrays are never modified in place.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Pair = tuple[int, int]
Clamp = tuple[float, float]

# Far beyond any tensor of an on-device denoiser, and too few to exhaust memory.
MOST_VALUES = 1 << 28

UNCLAMPED: Clamp = (-math.inf, math.inf)
RELU: Clamp = (0.0, math.inf)


@dataclass(frozen=True, eq=False)
class Conv:
    """A zero-padded convolution whose output is exactly the input's size over `stride`.

    `weight` is (outputs, inputs, height, width), with one input if `depthwise`. `padding` is the
    top and left amount; the other sides get what the size needs. If `transposed`, the size is
    multiplied instead, and `padding` is cropped. With `weight_scale`, each output channel's
    weights are int8 multiples of its scale.
    """

    weight: Array
    bias: Array
    stride: int = 1
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)
    depthwise: bool = False
    transposed: bool = False
    weight_scale: Array | None = None

    @property
    def span(self) -> Pair:
        """The kernel's height and width, with dilation."""
        (height, width), (down, across) = self.weight.shape[2:], self.dilation
        return (height - 1) * down + 1, (width - 1) * across + 1

    def integers(self) -> NDArray[np.int8]:
        assert self.weight_scale is not None
        return np.rint(self.weight / self.weight_scale[:, None, None, None]).astype(np.int8)

    def bias_integers(self, input_scale: float) -> NDArray[np.int32]:
        assert self.weight_scale is not None
        steps = self.bias / (self.weight_scale.astype(np.float64) * input_scale)
        return np.rint(steps).astype(np.int32)


@dataclass(frozen=True)
class MaxPool:
    span: Pair
    stride: int
    padding: Pair


@dataclass(frozen=True)
class Arithmetic:
    """Two tensors, element by element. One of them may have a single channel."""

    kind: Literal["add", "sub", "mul"]


@dataclass(frozen=True)
class Concat:
    """Along the channels."""


@dataclass(frozen=True)
class Clip:
    """Only the node's clamp, where no producer can take it."""


@dataclass(frozen=True)
class LeakyRelu:
    slope: float


@dataclass(frozen=True)
class Sigmoid:
    pass


@dataclass(frozen=True)
class DepthToSpace:
    """The deep side's channels are ordered (row, column, channel), as in TFLite."""

    block: int


@dataclass(frozen=True)
class SpaceToDepth:
    """The inverse of `DepthToSpace`."""

    block: int


Op = Conv | MaxPool | Arithmetic | Concat | Clip | LeakyRelu | Sigmoid | DepthToSpace | SpaceToDepth

# Operators that only move values, so that their int8 forms keep one grid.
MOVERS = (MaxPool, Concat, DepthToSpace, SpaceToDepth)


@dataclass(frozen=True, eq=False)
class Node:
    """An operator and then `clamp`. An `integer` node reads and writes int8 tensors."""

    op: Op
    inputs: tuple[str, ...]
    output: str
    clamp: Clamp = UNCLAMPED
    integer: bool = False


@dataclass(frozen=True)
class Grid:
    """The values that an int8 tensor can hold: `scale * (q - zero_point)`."""

    scale: float
    zero_point: int

    @property
    def limits(self) -> Clamp:
        return (-128 - self.zero_point) * self.scale, (127 - self.zero_point) * self.scale


PIXEL_GRID = Grid(float(np.float32(1 / 255)), -128)
SIGMOID_GRID = Grid(1 / 256, -128)


@dataclass(frozen=True)
class Shape:
    """A tensor's channels, and how many image pixels apart its samples are."""

    channels: int
    spacing: float


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in running order; the last gives the output. Images are 0 to 1.

    `grids` has an entry for each tensor that an integer node touches.
    """

    channels: int
    input: str
    nodes: tuple[Node, ...]
    grids: Mapping[str, Grid] = field(default_factory=dict)

    @property
    def output(self) -> str:
        return self.nodes[-1].output

    @property
    def integer(self) -> bool:
        """Whether the input and output are pixels. Any float activation makes them float."""
        return all(node.integer for node in self.nodes)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        shapes = {self.input: Shape(self.channels, 1.0)}
        for node in self.nodes:
            shapes[node.output] = output_shape(node.op, [shapes[name] for name in node.inputs])
        return shapes

    @cached_property
    def consumers(self) -> dict[str, list[Node]]:
        consumers: dict[str, list[Node]] = {name: [] for name in self.shapes}
        for node in self.nodes:
            for name in node.inputs:
                consumers[name].append(node)
        return consumers

    def with_ops(self, ops: Mapping[str, Op]) -> "Graph":
        """A copy in which the nodes that give these tensors have new operators."""
        nodes = (replace(node, op=ops.get(node.output, node.op)) for node in self.nodes)
        return replace(self, nodes=tuple(nodes))


def output_shape(op: Op, inputs: list[Shape]) -> Shape:
    channels, spacing = inputs[0].channels, inputs[0].spacing
    match op:
        case Conv():
            return Shape(
                len(op.weight), spacing / op.stride if op.transposed else spacing * op.stride
            )
        case MaxPool():
            return Shape(channels, spacing * op.stride)
        case Concat():
            return Shape(sum(shape.channels for shape in inputs), spacing)
        case DepthToSpace(block):
            return Shape(channels // block**2, spacing / block)
        case SpaceToDepth(block):
            return Shape(channels * block**2, spacing * block)
        case _:
            return Shape(max(shape.channels for shape in inputs), spacing)


def trailing_padding(op: Conv | MaxPool) -> Pair:
    """The bottom and right padding (or cropping) that goes with `op.padding`."""
    bottom, right = (max(n - op.stride - p, 0) for n, p in zip(op.span, op.padding, strict=True))
    return bottom, right


def channel_map(matrix: NDArray[Any], shift: NDArray[Any] | float = 0.0) -> Conv:
    """A 1x1 convolution: dense for a matrix (outputs, inputs), depthwise for a vector."""
    weight = matrix.astype(np.float32).reshape(len(matrix), -1, 1, 1)
    bias = np.broadcast_to(shift, len(matrix)).astype(np.float32)
    return Conv(weight, bias, depthwise=matrix.ndim == 1)
