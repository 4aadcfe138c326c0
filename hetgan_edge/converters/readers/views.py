"""What a reader knows of a value that comes from the image, and what its rearrangement means.

Exporters spell layouts, shuffles, splits, crops and repeats as reshapes, transposes and slices,
in many ways. Following where each element went recognises them all.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import DepthToSpace, SpaceToDepth
from hetgan_edge.graph.ops.windows import Crop

Positions = NDArray[np.int32]

# For each of a value's dimensions, which of NCHW it is. Those left out have a length of one.
Axes = tuple[int, ...]
NCHW: Axes = (0, 1, 2, 3)
NHWC: Axes = (0, 2, 3, 1)


class UnsupportedError(Exception):
    """The current layer cannot be expressed in a `Graph`; the message says why."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


@dataclass(frozen=True, eq=False)
class Image:
    """A tensor of the graph, with its dimensions in the order `axes`, or seen through `view`.

    `view` holds, in this value's shape, each element's flat position in the NCHW `tensor`.
    """

    tensor: str
    nchw: tuple[int, int, int, int]
    axes: Axes = NCHW
    view: Positions | None = None

    @property
    def channels(self) -> int:
        return self.nchw[1]

    @property
    def size(self) -> ir.Pair:
        return self.nchw[2], self.nchw[3]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.nchw[a] for a in self.axes) if self.view is None else self.view.shape

    def positions(self) -> Positions:
        if self.view is not None:
            return self.view
        require(math.prod(self.nchw) <= ir.MOST_VALUES, "its input is too large")
        flat = np.arange(math.prod(self.nchw), dtype=np.int32)
        return flat.reshape(self.nchw).transpose(_completed(self.axes)).reshape(self.shape)

    @property
    def flattened(self) -> bool:
        """Whether it is the whole tensor in order, as (1, rows, the rest)."""
        whole = len(self.shape) == 3 and self.shape[0] == 1
        return whole and np.array_equal(self.positions().ravel(), np.arange(math.prod(self.nchw)))

    def in_order(self, shape: Sequence[int]) -> "Image":
        """A tensor's own values, in the order that they are stored, as a value of this shape."""
        return replace(self, view=replace(self, axes=NHWC).positions().reshape(shape))

    def transposed(self, order: list[int]) -> "Image":
        require(sorted(order) == list(range(len(self.shape))), "it does not fit its input")
        if self.view is None:
            return replace(self, axes=tuple(self.axes[index] for index in order))
        return replace(self, view=self.view.transpose(order))


def _completed(axes: Axes) -> Axes:
    return (*axes, *(axis for axis in NCHW if axis not in axes))


def to_nchw(array: NDArray[Any], axes: Axes) -> NDArray[Any]:
    """`array`, which broadcasts against a value with these `axes`."""
    require(array.ndim <= len(axes), "its inputs have too many dimensions")
    shape = (1,) * (len(axes) - array.ndim) + array.shape + (1,) * (4 - len(axes))
    return array.reshape(shape).transpose(np.argsort(_completed(axes)))


def pick(order: NDArray[Any], channels: int) -> list[ir.Op]:
    """What makes channel i the input's channel `order[i]`."""
    same = np.array_equal(order, np.arange(channels))
    return [] if same else [ir.channel_map(np.eye(channels, dtype=np.float32)[order])]


def repeat_pixels(channels: int, factor: int) -> ir.Conv:
    """Nearest enlargement, as a convolution, which every int8 back end has."""
    weight = np.tile(np.eye(channels, dtype=np.float32)[:, :, None, None], (factor, factor))
    return ir.Conv(weight, np.zeros(channels, np.float32), factor, transposed=True)


def recognise(view: Positions, nchw: tuple[int, int, int, int]) -> list[ir.Op] | None:
    """The operators that turn a tensor of shape `nchw` into the NCHW `view` of it, if any do."""
    if len(view) != 1:
        return None
    _, c, h, w = nchw
    planes, (height, width) = view[0], view.shape[2:]
    channel, row, column = np.unravel_index(planes[:, 0, 0], (c, h, w))
    if height > h:
        b = height // h
        if (height, width) != (h * b, w * b):
            return None
        corners = planes[:, :b, :b] // (h * w)
        pixels = np.arange(h * w, dtype=np.int32).reshape(h, 1, w, 1)
        expected = corners[:, None, :, None, :] * (h * w) + pixels
        if not np.array_equal(planes.ravel(), expected.ravel()):
            return None
        if (corners == channel[:, None, None]).all():
            return [*pick(channel, c), repeat_pixels(len(channel), b)]
        return [*pick(corners.transpose(1, 2, 0).ravel(), c), DepthToSpace(b)]
    b = h // height
    if b > 1 and (h, w) == (height * b, width * b) and max(row.max(), column.max()) < b:
        if _steps(planes, w, b):
            return [SpaceToDepth(b), *pick((row * b + column) * c + channel, c * b * b)]
    top, left = int(row[0]), int(column[0])
    after = h - top - height, w - left - width
    if (row == top).all() and (column == left).all() and min(after) >= 0 and _steps(planes, w, 1):
        crop = [] if (height, width) == (h, w) else [Crop((top, left), after)]
        return [*pick(channel, c), *crop]
    return None


def _steps(planes: Positions, width: int, step: int) -> bool:
    """Whether each plane takes every `step`th row and column from its first element on."""
    rows, columns = (np.arange(n, dtype=np.int32) * step for n in planes.shape[1:])
    return np.array_equal(planes, planes[:, :1, :1] + (rows[:, None] * width + columns))
