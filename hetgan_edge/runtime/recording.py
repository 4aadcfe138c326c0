"""One run of a model file, as its operators and their tensors' shapes, in any format."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hetgan_edge.runtime.reach import (
    Bounds,
    Follower,
    MisfitError,
    Node,
    NotLocalError,
    Rule,
    Shape,
    Tensor,
    bounds_of,
)


@dataclass(frozen=True)
class Step:
    """An operator that is given pixel values. `rule` is None if its reach is not known."""

    kind: str
    rule: Rule | None
    inputs: Sequence[Hashable]
    outputs: Sequence[Hashable]
    options: Any


@dataclass(frozen=True)
class Recording:
    """`tensors` has every input and output of `steps`, without bounds.

    `sides` are the axes of the height and the width in the file's input and output.
    """

    steps: Sequence[Step]
    tensors: Mapping[Hashable, Tensor]
    input: Hashable
    output: Hashable
    sides: tuple[int, int]
    macs: int

    def shape(self, name: Hashable) -> Shape:
        return self.tensors[name].shape

    @property
    def pixels(self) -> int:
        return math.prod(self.shape(self.input)[axis] for axis in self.sides)

    def values(self) -> dict[Hashable, int]:
        """How many each activation holds."""
        made = [self.input, *(name for step in self.steps for name in step.outputs)]
        return {name: math.prod(self.shape(name)) for name in made if name in self.tensors}

    def widest(self) -> float:
        """The values in the largest activation, for each pixel of the image."""
        return max(self.values().values()) / self.pixels

    def most_alive(self) -> int:
        """The most values that activations hold at one time."""
        sizes, alive, most = self.values(), {self.output}, 0
        for step in reversed(self.steps):
            alive |= {*step.inputs, *step.outputs}
            most = max(most, sum(sizes.get(name, 0) for name in alive))
            alive -= {*step.outputs}
        return most or sizes[self.input]

    def follow(self, axis: int) -> tuple[Follower, Bounds]:
        """Along one of `sides`: what tiles must respect, and each output pixel's bounds."""
        shape = self.shape(self.input)
        follower, pixels = Follower(shape[axis]), np.arange(shape[axis], dtype=np.int32)
        along = [shape[axis] if index == axis else 1 for index in range(len(shape))]
        known = {**self.tensors}
        known[self.input] = Tensor(shape, np.stack([-pixels, pixels]).reshape(2, *along))
        for step in self.steps:
            try:
                if not step.rule:
                    raise NotLocalError("has a reach that is not known")
                inputs = [known.get(name) for name in step.inputs]
                bounds = step.rule(
                    follower, Node(inputs, self.shape(step.outputs[0]), step.options)
                )
            except NotLocalError as error:
                raise type(error)(f"its {step.kind} {error}") from error
            known |= {name: Tensor(self.shape(name), bounds) for name in step.outputs}
        if known[self.output].bounds is None:
            raise NotLocalError("its output does not depend on its input")
        bounds = bounds_of(known[self.output])
        period = follower.period(bounds, axis)
        if not period or period[0] != period[1]:
            raise MisfitError("its output depends on pixels from across the image")
        line = np.moveaxis(bounds, axis + 1, 1).reshape(2, shape[axis], -1).max(2)
        return follower, line
