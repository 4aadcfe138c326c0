"""What the ONNX reader knows of each value, while it traces the model at one probe size.

A value is a constant (which covers every shape computation), or an `Image`: a tensor of the
graph being built, seen through any reshapes and transposes that were applied to it.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.graph import ir

Constant = NDArray[Any]

MOST_CHANNELS = 4096


class UnsupportedError(Exception):
    """The current node cannot be expressed in a `Graph`; the message says why."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


@dataclass(frozen=True, eq=False)
class Image:
    """`view` holds, in this value's shape, each element's flat position in the NCHW `tensor`.

    It is None for the tensor as it is. `zeros` is an explicit pad (top, left, bottom, right)
    that a convolution has yet to absorb.
    """

    tensor: str
    nchw: tuple[int, int, int, int]
    view: NDArray[np.int32] | None = None
    zeros: tuple[int, ...] = (0, 0, 0, 0)

    @property
    def shape(self) -> tuple[int, ...]:
        if self.view is not None:
            return self.view.shape
        (n, c, h, w), (top, left, bottom, right) = self.nchw, self.zeros
        return n, c, h + top + bottom, w + left + right

    def positions(self) -> NDArray[np.int32]:
        require(not any(self.zeros), "padding must be followed by a convolution")
        if self.view is not None:
            return self.view
        require(math.prod(self.nchw) <= ir.MOST_VALUES, "its input is too large")
        return np.arange(math.prod(self.nchw), dtype=np.int32).reshape(self.nchw)

    def viewed(self, view: NDArray[np.int32]) -> "Image":
        return replace(self, view=view)

    @property
    def channels_last(self) -> bool:
        if self.view is None:
            return False
        return np.array_equal(self.view, replace(self, view=None).positions().transpose(0, 2, 3, 1))


Value = Image | Constant


class Builder:
    """Collects the graph's nodes."""

    def __init__(self, channels: int, size: tuple[int, int]) -> None:
        self.input = Image("input", (1, channels, *size))
        self.nodes: list[ir.Node] = []
        self.label = ""
        self._shapes = {"input": ir.Shape(channels, 1.0)}

    def emit(self, op: ir.Op, *inputs: Image, clamp: ir.Clamp = ir.UNCLAMPED) -> Image:
        """Apply `op` to values that are in NCHW order."""
        images = [self.plain(image) for image in inputs]
        require(len({image.nchw[2:] for image in images}) == 1, "its inputs differ in size")
        if isinstance(op, ir.Conv):
            finite = np.isfinite(op.weight).all() and np.isfinite(op.bias).all()
            require(finite, "it has NaN or infinite weights")
        shape = ir.output_shape(op, [self._shapes[image.tensor] for image in images])
        height, width = (side / shape.spacing for side in self.input.nchw[2:])
        require(height % 1 == width % 1 == 0, "its stride does not divide the input's size")
        require(0 < shape.channels <= MOST_CHANNELS, f"it has {shape.channels} channels")
        require(shape.spacing >= 1 / 8, "it enlarges the image more than eight times")
        name = f"{len(self.nodes)}:{self.label}"
        self._shapes[name] = shape
        self.nodes.append(ir.Node(op, tuple(image.tensor for image in images), name, clamp))
        return Image(name, (1, shape.channels, int(height), int(width)))

    def reorder(self, image: Image, order: NDArray[Any]) -> Image:
        """Output channel i is channel `order[i]` of `image`."""
        channels = image.nchw[1]
        if np.array_equal(order, np.arange(channels)):
            return image
        return self.emit(ir.channel_map(np.eye(channels)[order]), image)

    def plain(self, image: Image) -> Image:
        """`image`, read as NCHW, as a tensor of its own.

        Exporters spell pixel and channel shuffles as reshapes and transposes, in many ways.
        Following where each element went recognises them all.
        """
        require(not any(image.zeros), "padding must be followed by a convolution")
        view, base = image.view, replace(image, view=None)
        if view is None:
            return image
        reason = "its input is rearranged in a way that is not a pixel or channel shuffle"
        require(view.ndim == 4 and len(view) == 1, reason)
        (_, c, h, w), positions = base.nchw, base.positions()[0]
        channel, row, column = np.unravel_index(view[0, :, 0, 0], (c, h, w))
        if view.shape[2] > h:
            b = view.shape[2] // h
            order = (view[0, :, :b, :b] // (h * w)).transpose(1, 2, 0).ravel()
            require(view.shape[2:] == (h * b, w * b), reason)
            expected = positions[order].reshape(b, b, -1, h, w).transpose(2, 3, 0, 4, 1)
            require(np.array_equal(view.ravel(), expected.ravel()), reason)
            return self.emit(ir.DepthToSpace(b), self.reorder(base, order))
        b = h // view.shape[2]
        require(view.shape[2:] == (h / b, w / b) and max(row.max(), column.max()) < b, reason)
        order = (row * b + column) * c + channel
        deep = positions.reshape(c, h // b, b, w // b, b).transpose(2, 4, 0, 1, 3)
        require(np.array_equal(view[0], deep.reshape(-1, h // b, w // b)[order]), reason)
        return self.reorder(self.emit(ir.SpaceToDepth(b), base) if b > 1 else base, order)
