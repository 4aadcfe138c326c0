"""Operators that only `legalise` adds, once a graph is quantized. Axes are those of NHWC."""

from dataclasses import dataclass, replace

from hetgan_edge.graph.ops.rules import Mover, Pair, Shape


class _Lowered(Mover):
    def shape(self, inputs: list[Shape]) -> Shape:
        return inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return inputs[0]

    def reach(self, axis: int, first: int, last: int) -> None:
        """Geometry is measured before a graph is lowered."""


@dataclass(frozen=True)
class Convert(_Lowered):
    """The same values in the output's type: it quantizes, dequantizes or requantizes."""


@dataclass(frozen=True)
class Slice(_Lowered):
    """A negative `start` counts from the far side, and so holds at any size."""

    axis: int
    start: int
    count: int

    def shape(self, inputs: list[Shape]) -> Shape:
        return replace(inputs[0], channels=self.count) if self.axis == 3 else inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        height, width = inputs[0]
        return self.count if self.axis == 1 else height, self.count if self.axis == 2 else width


@dataclass(frozen=True)
class Reshape(_Lowered):
    """To `block` times the height, and as many times fewer channels."""

    block: int

    def shape(self, inputs: list[Shape]) -> Shape:
        return Shape(inputs[0].channels // self.block, inputs[0].spacing / self.block)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return inputs[0][0] * self.block, inputs[0][1]


Lowered = Convert | Slice | Reshape
