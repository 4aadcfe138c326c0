"""Which way images, and values for a whole image, go into a model file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.errors import InputError
from hetgan_edge.signature import Input

LARGEST_SIDE = 16384
MOST_CHANNELS = 256

Declared = Sequence[int | None]


@dataclass(frozen=True)
class ImageLayout:
    """`size` is (height, width), with None where the file takes any.

    The images come first among `inputs`. `uniform_shapes` are those of the others, by name.
    """

    inputs: tuple[Input, ...]
    channels_first: bool
    size: tuple[int | None, int | None]
    uniform_shapes: Mapping[str, tuple[int, ...]]

    @property
    def channels(self) -> int:
        """Of all the inputs together."""
        return sum(each.channels for each in self.inputs)

    def shape(self, each: Input, height: int, width: int) -> tuple[int, ...]:
        if each.uniform:
            return self.uniform_shapes[each.name]
        return (
            (1, each.channels, height, width)
            if self.channels_first
            else (1, height, width, each.channels)
        )

    def feed(self, tile: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """What each input is given, from all their channels stacked (height, width, channels)."""
        fed, ends = {}, np.cumsum([each.channels for each in self.inputs])
        for each, part in zip(self.inputs, np.split(tile, ends[:-1], 2), strict=True):
            part = part[:1, :1] if each.uniform else part
            part = np.ascontiguousarray(part.transpose(2, 0, 1) if self.channels_first else part)
            fed[each.name] = part.reshape(self.shape(each, *tile.shape[:2]))
        return fed


def image_layout(shapes: Mapping[str, Declared], outputs: int, source: object) -> ImageLayout:
    """The layout of a file whose inputs have these names and shapes."""
    if not shapes or outputs != 1:
        raise InputError(
            f"{source}: has {len(shapes)} inputs and {outputs} outputs; it must give one image"
        )
    uniform = {
        name: found for name, shape in shapes.items() if (found := _uniform(shape)) is not None
    }
    uniform = {} if len(uniform) == len(shapes) else uniform
    inputs, layouts = [], set()
    for name, shape in shapes.items():
        if name not in uniform:
            first = _channels_first(shape, name, source)
            channels, height, width = shape[1:] if first else (shape[3], *shape[1:3])
            assert channels is not None
            inputs.append(Input(name=name, channels=channels))
            layouts.add((first, (height, width)))
    if len(layouts) > 1:
        listed = ", ".join(f"{each.name} {list(shapes[each.name])}" for each in inputs)
        raise InputError(f"{source}: its images must be of one size and layout, not {listed}")
    inputs += [Input(name=n, channels=math.prod(s), uniform=True) for n, s in uniform.items()]
    return ImageLayout(tuple(inputs), *layouts.pop(), uniform)


def _uniform(shape: Declared) -> tuple[int, ...] | None:
    """The shape at a batch of one, if it holds a few values and no rows or columns."""
    sides = tuple(side or (0 if axis else 1) for axis, side in enumerate(shape))
    count = math.prod(sides)
    fitting = [(), (count,), (1, count), (1, count, 1, 1), (1, 1, 1, count)]
    return sides if sides in fitting and 0 < count <= MOST_CHANNELS else None


def _channels_first(shape: Declared, name: str, source: object) -> bool:
    """The channels are on the axis that has 1 or 3, or else on the shorter one."""
    ends = [side or math.inf for side in shape[1::2]]
    if len(shape) != 4 or shape[0] not in (1, None) or min(ends) > MOST_CHANNELS:
        raise InputError(
            f"{source}: its input {name!r} has shape {list(shape)}, not one NCHW or NHWC image"
        )
    if any(side and side > LARGEST_SIDE for side in shape):
        raise InputError(f"{source}: its input has the absurd size {shape}")
    return ends[1] not in (1, 3) and (ends[0] in (1, 3) or ends[0] < ends[1])
