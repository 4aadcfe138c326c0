"""Tensors of five axes that are only stacked images, as a network's branches are before a choice.

Each is read as one image whose channels are its leading axes, so it holds at any size.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.layers import Value
from hetgan_edge.converters.readers.views import NCHW, Image
from hetgan_edge.graph.ir import channel_map
from hetgan_edge.graph.ops.pointwise import Concat


def _is_stack(builder: Builder, shape: Sequence[int]) -> bool:
    return len(shape) == 5 and shape[0] == 1 and shape[3] * shape[4] in builder.pixel_counts


def _as_image(builder: Builder, value: Image, leading: Sequence[int]) -> Image | None:
    sides = (1, 1, *value.shape)[-2:]
    view = np.broadcast_to(value.positions(), (*leading, *sides)).reshape(1, -1, *sides)
    flat = replace(value, view=view)
    return builder.plain(flat) if sides == (1, 1) else builder.recognised(flat, NCHW)


def _as_stack(image: Image, leading: Sequence[int]) -> Image:
    return replace(image, view=image.positions().reshape(*leading, *image.size))


def concat(builder: Builder, parts: Sequence[Image], axis: int) -> Image | None:
    if axis != 1 or not _is_stack(builder, parts[0].shape):
        return None
    images = [image for x in parts if (image := _as_image(builder, x, x.shape[:3]))]
    if len(images) < len(parts):
        return None
    return _as_stack(builder.emit(Concat(), *images), (1, -1, parts[0].shape[2]))


def elementwise(
    builder: Builder, values: Sequence[Value | None], apply: Callable[[list[Value | None]], Image]
) -> Image | None:
    shape = np.broadcast_shapes(*(value.shape for value in values if value is not None))
    if not _is_stack(builder, shape):
        return None
    images = [_as_image(builder, x, shape[:3]) for x in values if isinstance(x, Image)]
    if len(images) < len(values) or not all(images):
        return None
    return _as_stack(apply(list(images)), shape[:3])


def reduce(
    builder: Builder, kind: Literal["mean", "sum", "max"], stack: Image, axes: Sequence[int]
) -> Image | None:
    """A sum over the branches, or over each one's channels, is a 1x1 convolution."""
    over, leading = tuple({axis % len(stack.shape) for axis in axes}), stack.shape[:3]
    if kind == "max" or max(over) > 2 or not _is_stack(builder, stack.shape):
        return None
    if not (image := _as_image(builder, stack, leading)):
        return None
    each = np.eye(image.channels).reshape(*leading, -1)
    matrix = getattr(each, kind)(over, keepdims=True)
    summed = builder.emit(channel_map(matrix.reshape(-1, image.channels)), image)
    return _as_stack(summed, matrix.shape[:3])
