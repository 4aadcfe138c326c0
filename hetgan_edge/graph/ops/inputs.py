"""The operator that gives a model one of its inputs."""

import math
from dataclasses import dataclass

from hetgan_edge.graph.ops.rules import MOVES, PINNED, Ids, IntegerForm, Operator, Pair, Shape, Ties
from hetgan_edge.signature import Input


@dataclass(frozen=True)
class Take(Operator):
    """From the graph's input, in which all are stacked, the channels of `input` from `first` on.

    A writer makes it an input of the file. A `deep` one is held as floats, not as 8-bit pixels.
    """

    input: Input
    first: int
    deep: bool = False

    def shape(self, inputs: list[Shape]) -> Shape:
        return Shape(self.input.channels, math.inf if self.input.uniform else 1.0)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return (1, 1) if self.input.uniform else inputs[0]

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first, last

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(output, PINNED)]

    def integer_form(self) -> IntegerForm | None:
        return None if self.deep else MOVES
