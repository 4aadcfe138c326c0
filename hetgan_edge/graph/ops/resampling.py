"""Operators that change how far apart a tensor's samples are, or reduce them to one."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hetgan_edge.graph.ops.rules import (
    MOVES,
    Ids,
    IntegerForm,
    Mover,
    Operator,
    Pair,
    ScaleRatio,
    Shape,
    Ties,
    channel_by_channel,
)


@dataclass(frozen=True)
class DepthToSpace(Operator):
    """The deep side's channels are ordered (row, column, channel), as in TFLite."""

    block: int

    def shape(self, inputs: list[Shape]) -> Shape:
        deep = inputs[0]
        return Shape(deep.channels // self.block**2, deep.spacing / self.block, deep.ragged)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return inputs[0][0] * self.block, inputs[0][1] * self.block

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first // self.block, last // self.block

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(inputs[0], np.tile(output, self.block**2))]

    def integer_form(self) -> IntegerForm:
        return MOVES


@dataclass(frozen=True)
class SpaceToDepth(Operator):
    """The inverse of `DepthToSpace`."""

    block: int

    def shape(self, inputs: list[Shape]) -> Shape:
        return Shape(inputs[0].channels * self.block**2, inputs[0].spacing * self.block)

    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        (height, width), block = inputs[0], self.block
        return None if height % block or width % block else (height // block, width // block)

    def reach(self, axis: int, first: int, last: int) -> Pair:
        return first * self.block, (last + 1) * self.block - 1

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return [(np.tile(inputs[0], self.block**2), output)]

    def integer_form(self) -> IntegerForm:
        return MOVES


# Where a resized tensor's samples lie on its input, by ONNX's names.
Coordinates = Literal["half_pixel", "asymmetric", "align_corners"]


@dataclass(frozen=True)
class Enlarge(Mover):
    """Bilinear resizing by a whole `factor`."""

    factor: int
    coordinates: Coordinates

    def shape(self, inputs: list[Shape]) -> Shape:
        return replace(inputs[0], spacing=inputs[0].spacing / self.factor)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return inputs[0][0] * self.factor, inputs[0][1] * self.factor

    def reach(self, axis: int, first: int, last: int) -> Pair | None:
        if self.coordinates == "align_corners":
            return None
        centre = 0.5 if self.coordinates == "half_pixel" else 0.0
        start, end = ((n + centre) / self.factor - centre for n in (first, last))
        return math.floor(start), math.ceil(end)


@dataclass(frozen=True)
class Stretch(Mover):
    """Bilinear resizing from any size to the image's size over `spacing`."""

    spacing: int
    coordinates: Coordinates

    def shape(self, inputs: list[Shape]) -> Shape:
        return Shape(inputs[0].channels, self.spacing)

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return image[0] // self.spacing, image[1] // self.spacing

    def reach(self, axis: int, first: int, last: int) -> None:
        return None


@dataclass(frozen=True)
class Reduce(Operator):
    """One value for each channel of the whole image, for each pixel over its channels, or for
    each row of a general tensor."""

    kind: Literal["mean", "sum", "max"]
    over: Literal["image", "channels", "width"]

    def axes(self, channels_last: bool) -> tuple[int, ...]:
        height, width, channels = (1, 2, 3) if channels_last else (2, 3, 1)
        return {"image": (height, width), "channels": (channels,), "width": (width,)}[self.over]

    def shape(self, inputs: list[Shape]) -> Shape:
        if self.over == "image":
            return Shape(inputs[0].channels, math.inf)
        return replace(inputs[0], channels=1) if self.over == "channels" else inputs[0]

    def size(self, inputs: list[Pair], image: Pair) -> Pair:
        return {"image": (1, 1), "width": (inputs[0][0], 1)}.get(self.over, inputs[0])

    def reach(self, axis: int, first: int, last: int) -> Pair | None:
        return (first, last) if self.over == "channels" else None

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return channel_by_channel(inputs, output)

    def integer_form(self) -> IntegerForm | None:
        return {"max": MOVES, "mean": IntegerForm(ScaleRatio(2.0**-7, 128.0))}.get(self.kind)


Resampling = DepthToSpace | SpaceToDepth | Enlarge | Stretch | Reduce
