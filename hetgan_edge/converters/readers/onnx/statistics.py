"""ONNX's means, sums and maxima, and the normalisations that are made of them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from hetgan_edge.converters.readers import layers
from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.onnx.call import Call, Reader
from hetgan_edge.converters.readers.views import (
    NCHW,
    Axes,
    Image,
    UnsupportedError,
    require,
    to_nchw,
)
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import Reduce

Kind = Literal["mean", "sum", "max"]

ONE_SIDE = "it reads a mean, sum or maximum that was taken along only one side of the image"


@dataclass(frozen=True)
class HalfReduced:
    """`image`, reduced along `done`, which holds one of its sides. Only the other can follow."""

    image: Image
    kind: Kind
    done: frozenset[int]
    axes: Axes


def _over(builder: Builder, kind: Kind, axes: frozenset[int], image: Image) -> Image:
    count = math.prod(image.nchw[axis] for axis in axes)
    reduction: Literal["mean", "max"] = "max" if kind == "max" else "mean"
    if 2 in axes and not builder.shapes[image.tensor].pooled:
        image = builder.emit(Reduce(reduction, "image"), image)
    if 1 in axes and image.channels > 1:
        image = builder.emit(Reduce(reduction, "channels"), image)
    return layers.affine(builder, image, count) if kind == "sum" else image


def _one_side(builder: Builder, image: Image, axes: frozenset[int]) -> bool:
    return len(axes & {2, 3}) == 1 and not builder.shapes[image.tensor].pooled


def _reduce(kind: Kind, call: Call) -> Image | HalfReduced:
    done: frozenset[int] = frozenset()
    if isinstance(half := call.inputs[0], HalfReduced):
        require(half.kind == kind, ONE_SIDE)
        image, done, axes = half.image, half.done, half.axes
    elif half.flattened and half.shape[1] == half.channels and half.shape[2] > 1:
        # Its last dimension is both sides, so one of them is taken as done.
        image, done, axes = Image(half.tensor, half.nchw), frozenset({3}), (0, 1, 2)
    else:
        image, axes = call.planes()
    named = call.get("axes", call.constant(1, range(len(axes))))
    reduced = frozenset(axes[index] for index in named)
    kept = axes if call.get("keepdims", 1) else tuple(a for a in axes if a not in reduced)
    if _one_side(call.builder, image, done | reduced):
        return HalfReduced(image, kind, done | reduced, kept)
    return replace(_over(call.builder, kind, done | reduced, image), axes=kept)


def _length(call: Call) -> Image:
    image, axes = call.planes()
    squares = replace(layers.power(call.builder, image, 2), axes=axes)
    total = _reduce("sum", replace(call, inputs=[squares, *call.inputs[1:]]))
    if isinstance(total, HalfReduced):
        raise UnsupportedError("it measures along only one side of the image")
    return replace(layers.power(call.builder, replace(total, axes=NCHW), 0.5), axes=total.axes)


def _layer_norm(call: Call) -> Image:
    builder, (image, axes) = call.builder, call.planes()
    over = frozenset(axes[call.get("axis", -1) :])
    require(not _one_side(builder, image, over), "it normalises along only one side of the image")
    mean = partial(_over, builder, "mean", over)
    image = layers.normalise(builder, image, mean, call.get("epsilon", 1e-5))
    gain, shift = (layers.per_channel(to_nchw(call.constant(i, np.zeros(1)), axes)) for i in (1, 2))
    return replace(layers.affine(builder, image, gain, shift), axes=axes)


def _instance_norm(call: Call) -> Image:
    """PyTorch writes GroupNorm as this, on a view with one row for each group."""
    builder, given = call.builder, call.image()
    grouped = given.flattened
    image = builder.plain(Image(given.tensor, given.nchw) if grouped else given)
    members, remainder = divmod(image.channels, given.shape[1])
    require(not remainder, "its groups are not whole channels")

    def mean(values: Image) -> Image:
        pooled = builder.emit(Reduce("mean", "image"), values)
        shares = np.kron(np.eye(given.shape[1]), np.full((members, members), 1 / members))
        return builder.emit(ir.channel_map(shares), pooled) if members > 1 else pooled

    image = layers.normalise(builder, image, mean, call.get("epsilon", 1e-5))
    image = layers.affine(builder, image, *(call.constant(i).repeat(members) for i in (1, 2)))
    return replace(image, view=given.positions()) if grouped else image


REDUCTIONS: dict[str, Reader] = {
    "ReduceMean": partial(_reduce, "mean"),
    "ReduceSum": partial(_reduce, "sum"),
    "ReduceMax": partial(_reduce, "max"),
}
READERS: dict[str, Reader] = REDUCTIONS | {
    "ReduceL2": _length,
    "GlobalAveragePool": lambda call: call.builder.emit(Reduce("mean", "image"), call.image()),
    "GlobalMaxPool": lambda call: call.builder.emit(Reduce("max", "image"), call.image()),
    "LayerNormalization": _layer_norm,
    "InstanceNormalization": _instance_norm,
}
