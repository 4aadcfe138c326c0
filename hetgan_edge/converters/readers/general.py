"""Layers on general tensors, of any rank: attention, and whatever else is not done to an image.

Each puts its inputs in the stored form of `graph.ops.general`, applies operators to that, and gives
a view of the result in the shape that the model expects.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

import numpy as np

from hetgan_edge.converters.readers import layers, stacks
from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.layers import Constant, Value
from hetgan_edge.converters.readers.views import Image, Positions, require
from hetgan_edge.graph.ir import Conv, Pair
from hetgan_edge.graph.ops.general import Join, MatMul, Table
from hetgan_edge.graph.ops.pointwise import Concat
from hetgan_edge.graph.ops.resampling import Reduce

# An axis of more values than this is not made the channels, each of which has statistics.
LONG = 1024
MOST_TABLE_AXES = 4


def _is_long(builder: Builder, shape: Sequence[int]) -> bool:
    """Whether the last axis had better change places with the one before."""
    *_, before, last = (1, *shape)
    return last > before and (last > LONG or last in builder.pixel_counts)


def _stored(builder: Builder, image: Image, places: Positions) -> Image:
    """The tensor whose last two axes are those of `places`, which are a view of `image`."""
    places = np.atleast_2d(places)
    return builder.regrouped(image, places.reshape(-1, *places.shape[-2:]))


def _swapped(image: Image) -> Image:
    return replace(image, view=image.positions().swapaxes(-1, -2))


def _unexpanded(image: Image) -> Image:
    """With one value along any axis that only repeats it, which broadcasting does at any size."""
    places = image.positions()
    for axis in range(places.ndim):
        places = first if (places == (first := places.take([0], axis))).all() else places
    return replace(image, view=places)


def along(
    builder: Builder, image: Image, axes: Sequence[int], apply: Callable[[Image], Image]
) -> Image:
    """`apply` gets a tensor whose channels are these axes, and may change how many it has."""
    last = range(-len(axes), 0)
    places = np.moveaxis(image.positions(), list(axes), list(last))
    rest, lengths = places.shape[: -len(axes)], places.shape[-len(axes) :]
    result = apply(_stored(builder, image, places.reshape(*rest, -1)))
    kept = lengths if result.channels == math.prod(lengths) else (1,) * (len(axes) - 1) + (-1,)
    view = result.in_order((*rest, *kept)).positions()
    return replace(result, view=np.moveaxis(view, list(last), list(axes)))


def reduce(
    builder: Builder, kind: Literal["mean", "sum", "max"], image: Image, axes: Sequence[int]
) -> Image:
    """The axes stay, with a length of one."""
    if stacked := stacks.reduce(builder, kind, image, axes):
        return stacked
    count, reduction = math.prod(image.shape[axis] for axis in axes), layers.REDUCTIONS[kind]
    places = np.moveaxis(image.positions(), list(axes), list(range(-len(axes), 0)))
    places = places.reshape(*places.shape[: -len(axes)] or (1,), count)
    if _is_long(builder, places.shape):
        # How many values a row has may follow the image's size, so no factor makes a mean a sum.
        result = builder.emit(Reduce(kind, "width"), _stored(builder, image, places.mT))
    else:
        result = builder.emit(Reduce(reduction, "channels"), _stored(builder, image, places))
        result = layers.affine(builder, result, count) if kind == "sum" else result
    rank = len(image.shape)
    reduced = {axis % rank for axis in axes}
    return result.in_order([1 if axis in reduced else n for axis, n in enumerate(image.shape)])


def elementwise(
    builder: Builder, values: Sequence[Value | None], apply: Callable[[list[Value | None]], Image]
) -> Image:
    """`apply` gets the values in NCHW order. Constants must vary only along their last axis."""
    shape = np.broadcast_shapes(*(value.shape for value in values if value is not None))
    compact = [_unexpanded(value) if isinstance(value, Image) else value for value in values]
    if shape == np.broadcast_shapes(*(value.shape for value in compact if value is not None)):
        values = compact
    if stacked := stacks.elementwise(builder, values, apply):
        return stacked
    full = (1,) * (2 - len(shape)) + shape
    swap = _is_long(builder, full)

    def stored(value: Value) -> Value:
        array = value.positions() if isinstance(value, Image) else value
        array = array.reshape((1,) * (len(full) - array.ndim) + array.shape)
        if math.prod(array.shape[:-2]) > 1:
            array = np.broadcast_to(array, full[:-2] + array.shape[-2:])
        array = array.mT if swap else array
        if isinstance(value, Image):
            return _stored(builder, value, array)
        return array.reshape(1, -1, *array.shape[-2:]).transpose(0, 3, 1, 2)

    result = apply([None if value is None else stored(value) for value in values])
    if swap:
        result = _swapped(result.in_order((*full[:-2], full[-1], full[-2])))
        return replace(result, view=result.positions().reshape(shape))
    return result.in_order(shape)


def with_table(
    builder: Builder, kind: Literal["add", "mul"], image: Image, table: Constant
) -> Image:
    """For a constant that varies in any way."""
    require(not np.isnan(table).any(), "it has NaN weights")
    shape = np.broadcast_shapes(image.shape, table.shape, (1, 1))
    places = np.broadcast_to(image.positions(), shape)
    # A mask's minus infinity would make NaN of a runtime's arithmetic, and this is as good.
    table = np.nan_to_num(table, neginf=-1e4).reshape(
        (1,) * (len(shape) - table.ndim) + table.shape
    )
    if swap := _is_long(builder, shape):
        places, table = places.mT, table.mT
    for axis in range(table.ndim):
        table = one if (table == (one := table.take([0], axis))).all() else table
    axes = zip(places.shape, table.shape, strict=True)
    groups = [
        (varies, math.prod(length for length, _ in group))
        for varies, group in groupby((each for each in axes if each[0] > 1), lambda x: x[1] > 1)
    ]
    if len(groups) > MOST_TABLE_AXES:
        table, groups = np.broadcast_to(table, places.shape), [(True, places.size)]
    values = table.reshape([length if varies else 1 for varies, length in groups])
    lengths = [length for _, length in groups]
    if same := [axis for axis, (varies, _) in enumerate(groups) if not varies]:
        lengths[max(same, key=lengths.__getitem__)] = -1
    given = _stored(builder, image, places)
    op = Table(kind, given.channels, tuple(lengths), np.ascontiguousarray(values, np.float32))
    result = builder.emit(op, given).in_order(places.shape)
    return _swapped(result) if swap else result


def matmul(builder: Builder, left: Image, right: Image) -> Image:
    """As NumPy's, for two values of two axes or more."""
    require(min(len(left.shape), len(right.shape)) > 1, "it must multiply matrices")
    if _is_long(builder, (left.shape[-2], right.shape[-1])):
        return _swapped(matmul(builder, _swapped(right), _swapped(left)))
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    first, second = (np.broadcast_to(x.positions(), batch + x.shape[-2:]) for x in (left, right))
    op = MatMul(left.shape[-2] if _is_long(builder, left.shape) else None)
    stored = _stored(builder, left, first.mT if op.transposed else first)
    product = builder.emit(op, stored, _stored(builder, right, second))
    return product.in_order((*batch, left.shape[-2], right.shape[-1]))


def einsum(builder: Builder, equation: str, left: Image, right: Image) -> Image:
    """Of two values, each of whose axes is in the other or in the result."""
    given, _, result = equation.replace(" ", "").partition("->")
    first, _, second = given.partition(",")
    simple = all(x.isalpha() and len(set(x)) == len(x) for x in (first, second, result))
    require(simple and set(first) ^ set(second) <= set(result), f"its equation is {equation}")
    lengths = dict(zip(first + second, left.shape + right.shape, strict=True))
    batch = [x for x in result if x in first and x in second]
    rows, columns = ([x for x in result if x not in other] for other in (second, first))
    summed = [x for x in first if x not in result]

    def grouped(value: Image, letters: str, *groups: list[str]) -> Image:
        places = value.positions().transpose([letters.index(x) for group in groups for x in group])
        shape = [math.prod(lengths[x] for x in group) for group in groups]
        return replace(value, view=places.reshape(shape))

    product = matmul(
        builder,
        grouped(left, first, batch, rows, summed),
        grouped(right, second, batch, summed, columns),
    )
    letters = batch + rows + columns
    places = product.positions().reshape([lengths[x] for x in letters])
    return replace(product, view=places.transpose([letters.index(x) for x in result]))


def padded(builder: Builder, image: Image, amounts: Sequence[Pair], mode: str) -> Image:
    """`mode` is NumPy's. Zeros are the edge's values, masked."""
    numpy_mode: Any = "edge" if mode == "constant" else mode
    result = replace(image, view=np.pad(image.positions(), amounts, numpy_mode))
    if mode != "constant" or result.shape == image.shape:
        return result
    shape = [length if any(each) else 1 for length, each in zip(image.shape, amounts, strict=True)]
    return with_table(builder, "mul", result, np.pad(np.ones(shape), amounts))


def convolve_each(builder: Builder, windows: Image, op: Conv) -> Image:
    """A batch of windows (N, C, H, W), each padded and then set under the last, is one image."""
    require(op.stride == 1, "it has a stride, and works on a batch of windows")
    amounts = [(0, 0), (0, 0), *zip(op.padding, op.trailing or op.padding, strict=True)]
    windows = padded(builder, windows, amounts, "constant")
    count, channels, height, width = windows.shape
    column = windows.positions().transpose(0, 2, 3, 1).reshape(-1, width, channels)
    unpadded = replace(op, padding=(0, 0), trailing=(0, 0))
    result = builder.emit(unpadded, builder.regrouped(windows, column, is_image=True))
    rows = np.arange(count)[:, None] * height + np.arange(height - op.span[0] + 1)
    return replace(result, view=result.positions()[0][:, rows].swapaxes(0, 1))


def concat(builder: Builder, parts: Sequence[Image], axis: int) -> Image:
    shape = list(parts[0].shape)
    axis %= len(shape)
    if len({part.tensor for part in parts}) == 1:  # As a roll is: only a view of one tensor.
        return replace(parts[0], view=np.concatenate([x.positions() for x in parts], axis))
    if stacked := stacks.concat(builder, parts, axis):
        return stacked
    shape[axis] = sum(part.shape[axis] for part in parts)
    if axis == len(shape) - 1 and not _is_long(builder, shape):
        stored = [_stored(builder, part, part.positions()) for part in parts]
        return builder.emit(Concat(), *stored).in_order(shape)
    channels = 1 if axis == len(shape) - 1 or _is_long(builder, shape) else shape[-1]
    rows = math.prod(shape[:axis])
    stored = [builder.regrouped(x, x.positions().reshape(rows, -1, channels)) for x in parts]
    return builder.emit(Join(2), *stored).in_order(shape)
