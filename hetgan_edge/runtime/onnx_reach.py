"""The reach of ONNX operators. A file with one that is not listed is not tiled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hetgan_edge.runtime import reach_rules as common
from hetgan_edge.runtime.reach import Bounds, Follower, Node, NotLocalError, Rule, bounds_of

# The input that holds each convolution's kernel.
KERNEL_INPUT = {"Conv": 1, "ConvInteger": 1, "ConvTranspose": 1, "FusedConv": 1, "QLinearConv": 3}

NEAREST: dict[bytes, Callable[[Any], Any]] = {
    b"floor": np.floor,
    b"ceil": np.ceil,
    b"round_prefer_floor": lambda where: np.ceil(where - 0.5),
    b"round_prefer_ceil": lambda where: np.floor(where + 0.5),
}


def _windows(kind: str, follower: Follower, node: Node) -> Bounds:
    options, bounds, transposed = node.options, bounds_of(node.image), kind == "ConvTranspose"
    if options.get("channels_last"):
        raise NotLocalError("has a reach that is not known")
    if kernel := node.tensor(KERNEL_INPUT[kind]) if kind in KERNEL_INPUT else None:
        bounds = follower.mixed(bounds, [1])
    sizes = kernel.shape[2:] if kernel else options["kernel_shape"]
    ones, mode = [1] * len(sizes), options.get("auto_pad", b"NOTSET")
    for index, size in enumerate(sizes):
        axis, stride = index + 2, options.get("strides", ones)[index]
        span = (size - 1) * options.get("dilations", ones)[index] + 1
        before, counts = options.get("pads", [0] * len(sizes))[index], node.image.shape[axis]
        if mode.startswith(b"SAME") or "output_shape" in options:
            ends = (node.shape[axis], counts) if transposed else (counts, node.shape[axis])
            extra = options.get("output_padding", [0] * len(sizes))[index]
            total = common.same_padding(*ends, span + extra, stride)
            before = (total + (mode != b"SAME_UPPER")) // 2
        move = follower.spread if transposed else follower.window
        bounds = move(bounds, axis, node.shape[axis], before, span, stride)
    return bounds


def _resize(follower: Follower, node: Node) -> Bounds:
    options, bounds = node.options, bounds_of(node.image)
    # Before opset 11 there is no choice of grid, and at most two inputs.
    old = len(node.inputs) <= 2
    grid = options.get("coordinate_transformation_mode", b"asymmetric" if old else b"half_pixel")
    if options.get("antialias"):
        raise NotLocalError("has a reach that is not known")
    if grid not in (b"asymmetric", b"half_pixel", b"pytorch_half_pixel", b"tf_half_pixel_for_nn"):
        raise NotLocalError("samples at places that depend on the image's size")
    taps = {b"nearest": 1, b"cubic": 4}.get(options.get("mode", b"nearest"), 2)
    rounding = NEAREST[options.get("nearest_mode", b"floor" if old else b"round_prefer_floor")]
    for axis, (before, after) in enumerate(zip(node.image.shape, node.shape, strict=True)):
        if before != after:
            where = common.sample_positions(before, after, grid != b"asymmetric")
            where += 0.5 * (grid == b"tf_half_pixel_for_nn")
            bounds = follower.resized(bounds, axis, rounding(where) if taps == 1 else where, taps)
    return bounds


def _pad(follower: Follower, node: Node) -> Bounds:
    if node.options.get("mode") == b"wrap":
        raise NotLocalError("joins the image's opposite edges")
    before = np.zeros(len(node.shape), int)
    amounts = node.constant(1, node.options.get("pads"))
    before[node.constant(3, slice(None))] = amounts[: len(amounts) // 2]
    return common.padded(follower, node, before.tolist())


def _slice(follower: Follower, node: Node) -> Bounds:
    starts = node.constant(1, node.options.get("starts"))
    ends = node.constant(2, node.options.get("ends"))
    axes = node.constant(3, node.options.get("axes", range(len(starts))))
    slices = [slice(None)] * len(node.image.shape)
    for axis, *part in zip(axes, starts, ends, node.constant(4, [1] * len(starts)), strict=True):
        slices[axis] = slice(*map(int, part))
    return common.sliced(follower, node, slices)


def _reduce(follower: Follower, node: Node) -> Bounds:
    axes = list(node.constant(1, node.options.get("axes", ())))
    every = () if node.options.get("noop_with_empty_axes") else range(len(node.image.shape))
    return common.reduced(follower, node, axes or every)


def _along(default: int, follower: Follower, node: Node) -> Bounds:
    return common.reduced(follower, node, [node.options.get("axis", default)])


def _from_axis(default: int, follower: Follower, node: Node) -> Bounds:
    rank = len(node.image.shape)
    return common.reduced(follower, node, range(node.options.get("axis", default) % rank, rank))


def _softmax(follower: Follower, node: Node) -> Bounds:
    return (
        _along(-1, follower, node) if node.options["opset"] >= 13 else _from_axis(1, follower, node)
    )


def _concat(follower: Follower, node: Node) -> Bounds:
    return follower.joined(node.inputs, len(node.shape), (node.options["axis"],))


def _matmul(follower: Follower, node: Node) -> Bounds:
    if len(node.shape) != len(node.image.shape):
        raise NotLocalError("has a reach that is not known")
    return common.reduced(follower, node, [-1])


def _transpose(follower: Follower, node: Node) -> Bounds:
    order = node.options.get("perm", range(len(node.shape))[::-1])
    return common.transposed(bounds_of(node.image), order)


def _gather(follower: Follower, node: Node) -> Bounds:
    return common.gathered(follower, node, node.options.get("axis", 0), np.shape(node.constant(1)))


def _cast_like(follower: Follower, node: Node) -> Bounds:
    return common.unchanged(follower, replace(node, inputs=node.inputs[:1]))


_POINTWISE = """Abs Acos Acosh Add And Asin Asinh Atan Atanh BiasGelu Cast Ceil Celu Clip Cos Cosh
    Div Elu Equal Erf Exp FastGelu Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity
    IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu
    QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearWhere QuickGelu Reciprocal Relu
    Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh
    ThresholdedRelu Where Xor"""
_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
_GROUPS: dict[str, Rule] = {
    _POINTWISE: common.pointwise,
    "BatchNormalization DequantizeLinear Dropout QuantizeLinear": common.unchanged,
    "CastLike": _cast_like,
    "Flatten Reshape Squeeze Unsqueeze": common.reshape,
    "Expand Tile": common.repeat,
    "DepthToSpace SpaceToDepth": partial(common.shuffled, channel_axis=1, sides=(2, 3)),
    "Resize Upsample": _resize,
    "Pad": _pad,
    "Slice": _slice,
    "Transpose": _transpose,
    "Gather": _gather,
    "Concat QLinearConcat": _concat,
    "MatMul MatMulInteger MatMulNBits QLinearMatMul": _matmul,
    " ".join(f"Reduce{name}" for name in _REDUCTIONS.split()): _reduce,
    "LogSoftmax Softmax": _softmax,
    "Split": partial(_along, 0),
    "LRN": partial(_along, 1),
    "LpNormalization": partial(_along, -1),
    "LayerNormalization RMSNormalization": partial(_from_axis, -1),
    "GlobalAveragePool GlobalLpPool GlobalMaxPool InstanceNormalization": partial(_from_axis, 2),
    "GroupNormalization QLinearGlobalAveragePool": partial(_from_axis, 1),
    "DynamicQuantizeLinear": partial(_from_axis, 0),
}
RULES: dict[str, Rule] = {name: rule for names, rule in _GROUPS.items() for name in names.split()}
RULES |= {
    kind: partial(_windows, kind)
    for kind in (*KERNEL_INPUT, "AveragePool", "LpPool", "MaxPool", "QLinearAveragePool")
}
