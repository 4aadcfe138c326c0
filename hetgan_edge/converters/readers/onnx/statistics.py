"""ONNX's means, sums and maxima, and the normalisations that are made of them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from hetgan_edge.converters.readers import general, layers
from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.onnx.call import Call, Reader
from hetgan_edge.converters.readers.views import (
    NCHW,
    Axes,
    Image,
    require,
    to_nchw,
)
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import Reduce

Kind = Literal["mean", "sum", "max"]


@dataclass(frozen=True)
class HalfReduced:
    """`image`, reduced along `done`, which holds one of its sides. The other may follow."""

    image: Image
    kind: Kind
    done: frozenset[int]
    axes: Axes

    def whole(self, builder: Builder) -> Image:
        """For any other reader."""
        result = general.reduce(builder, self.kind, self.image, sorted(self.done))
        dropped = tuple(axis for axis in NCHW if axis not in self.axes)
        return replace(
            result,
            view=result.positions()
            .transpose(self.axes + dropped)
            .squeeze(tuple(range(len(self.axes), 4))),
        )


def _over(builder: Builder, kind: Kind, axes: frozenset[int], image: Image) -> Image:
    count = math.prod(image.nchw[axis] for axis in axes)
    reduction = layers.REDUCTIONS[kind]
    if 2 in axes and not builder.shapes[image.tensor].pooled:
        image = builder.emit(Reduce(reduction, "image"), image)
    if 1 in axes and image.channels > 1:
        image = builder.emit(Reduce(reduction, "channels"), image)
    return layers.affine(builder, image, count) if kind == "sum" else image


def _one_side(builder: Builder, image: Image, axes: frozenset[int]) -> bool:
    return len(axes & {2, 3}) == 1 and not builder.shapes[image.tensor].pooled


def _is_flattened(builder: Builder, value: Image) -> bool:
    """Whether it is an image as (1, channels, pixels)."""
    whole = value.tensor not in builder.general and value.flattened
    return whole and value.shape[1] == value.channels and value.shape[2] > 1


def _reduce(kind: Kind, call: Call) -> Image | HalfReduced:
    done: frozenset[int] = frozenset()
    half, builder = call.inputs[0], call.builder
    if isinstance(half, HalfReduced) and half.kind != kind:
        half = half.whole(builder)
    rank = len(half.axes if isinstance(half, HalfReduced) else half.shape)
    named = [int(axis) for axis in call.get("axes", call.constant(1, range(rank)))]
    if isinstance(half, HalfReduced):
        image, done, axes = half.image, half.done, half.axes
    elif _is_flattened(builder, half) and {2, -1} & {*named}:
        # Its last dimension is both sides, so one of them is taken as done.
        image, done, axes = Image(half.tensor, half.nchw), frozenset({3}), (0, 1, 2)
    elif builder.layout_of(half):
        image, axes = builder.planes(half)
    else:
        result = general.reduce(builder, kind, half, named)
        view = (
            result.positions()
            if call.get("keepdims", 1)
            else result.positions().squeeze(tuple(named))
        )
        return replace(result, view=view)
    reduced = frozenset(axes[index] for index in named)
    kept = axes if call.get("keepdims", 1) else tuple(a for a in axes if a not in reduced)
    if _one_side(call.builder, image, done | reduced):
        return HalfReduced(image, kind, done | reduced, kept)
    return replace(_over(call.builder, kind, done | reduced, image), axes=kept)


def _sum_of_squares(power: float, call: Call) -> Image:
    """Raised to `power`."""

    def raised(value: Image, exponent: float) -> Image:
        result = layers.power(call.builder, Image(value.tensor, value.nchw), exponent)
        return replace(result, axes=value.axes, view=value.view)

    def squared(values: list[layers.Value | None]) -> Image:
        assert isinstance(values[0], Image)
        return raised(values[0], 2)

    # Of one part of a tensor, as attention's queries are, only that part is squared.
    given = call.image()
    part = math.prod(given.shape) < math.prod(given.nchw) and not call.builder.layout_of(given)
    squares = general.elementwise(call.builder, [given], squared) if part else squared([given])
    total = _reduce("sum", replace(call, inputs=[squares, *call.inputs[1:]]))
    return raised(total.whole(call.builder) if isinstance(total, HalfReduced) else total, power)


def _layer_norm(centre: bool, call: Call) -> Image:
    builder, given = call.builder, call.image()
    named = range(len(given.shape))[call.get("axis", -1) :]
    gain, shift = (call.constant(index, np.zeros(1)) for index in (1, 2))

    def normalised(image: Image, over: frozenset[int]) -> Image:
        mean = partial(_over, builder, "mean", over)
        return layers.normalise(builder, image, mean, call.get("epsilon", 1e-5), centre)

    if axes := builder.layout_of(given):
        image, over = builder.plain(given, axes), frozenset(axes[named.start :])
        if not _one_side(builder, image, over):
            terms = (layers.per_channel(to_nchw(each, axes)) for each in (gain, shift))
            return replace(layers.affine(builder, normalised(image, over), *terms), axes=axes)

    def apply(image: Image) -> Image:
        return layers.affine(
            builder, normalised(image, frozenset({1})), gain.ravel(), shift.ravel()
        )

    return general.along(builder, given, named, apply)


def _by_groups(call: Call, image: Image, groups: int) -> Image:
    """Its gain and shift are for each group, or for each channel."""
    builder, (members, remainder) = call.builder, divmod(image.channels, groups)
    require(not remainder, "its groups are not whole channels")

    def mean(values: Image) -> Image:
        pooled = builder.emit(Reduce("mean", "image"), values)
        shares = np.kron(np.eye(groups), np.full((members, members), 1 / members))
        return builder.emit(ir.channel_map(shares), pooled) if members > 1 else pooled

    image = layers.normalise(builder, image, mean, call.get("epsilon", 1e-5))
    terms = (call.constant(i).repeat(image.channels // len(call.constant(i))) for i in (1, 2))
    return layers.affine(builder, image, *terms)


def _instance_norm(call: Call) -> Image:
    """PyTorch writes GroupNorm as this, on a view with one row for each group."""
    builder, given = call.builder, call.image()
    grouped = given.flattened
    image = builder.plain(Image(given.tensor, given.nchw) if grouped else given)
    image = _by_groups(call, image, given.shape[1])
    return replace(image, view=given.positions()) if grouped else image


REDUCTIONS: dict[str, Reader] = {
    "ReduceMean": partial(_reduce, "mean"),
    "ReduceSum": partial(_reduce, "sum"),
    "ReduceMax": partial(_reduce, "max"),
}
READERS: dict[str, Reader] = REDUCTIONS | {
    "ReduceL2": partial(_sum_of_squares, 0.5),
    "ReduceSumSquare": partial(_sum_of_squares, 1),
    "GlobalAveragePool": lambda call: call.builder.emit(Reduce("mean", "image"), call.image()),
    "GlobalMaxPool": lambda call: call.builder.emit(Reduce("max", "image"), call.image()),
    "LayerNormalization": partial(_layer_norm, True),
    "RMSNormalization": partial(_layer_norm, False),
    "GroupNormalization": lambda c: _by_groups(c, c.builder.plain(c.image()), c.get("num_groups")),
    "InstanceNormalization": _instance_norm,
}
