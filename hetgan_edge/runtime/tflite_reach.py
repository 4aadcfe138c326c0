"""The reach of TFLite operators. A file with one that is not listed is not tiled."""

from dataclasses import replace
from functools import partial

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.runtime import reach_rules as common
from hetgan_edge.runtime.reach import Bounds, Follower, Node, NotLocalError, Rule, bounds_of

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
SIDES = {1: "H", 2: "W"}


def _windows(follower: Follower, node: Node, transposed: bool = False) -> Bounds:
    options, kernel = node.options, node.tensor(1)
    bounds = follower.mixed(bounds_of(node.image), [3] if kernel else [])
    for axis, side in SIDES.items():
        stride, count = getattr(options, f"stride{side}"), node.shape[axis]
        size = (
            kernel.shape[axis] if kernel else (options.filterHeight, options.filterWidth)[axis - 1]
        )
        span = (size - 1) * getattr(options, f"dilation{side}Factor", 1) + 1
        ends = (count, node.image.shape[axis]) if transposed else (node.image.shape[axis], count)
        same = options.padding == schema.Padding.SAME
        before = common.same_padding(*ends, span, stride) // 2 if same else 0
        move = follower.spread if transposed else follower.window
        bounds = move(bounds, axis, count, before, span, stride)
    return bounds


def _transposed(follower: Follower, node: Node) -> Bounds:
    size, kernel, image, *bias = node.inputs
    return _windows(follower, replace(node, inputs=[image, kernel, size, *bias]), transposed=True)


def dilated(follower: Follower, node: Node) -> Bounds:
    """SPACE_TO_BATCH_ND, an unpadded convolution and BATCH_TO_SPACE_ND, with their constants."""
    bounds, kernel = follower.mixed(bounds_of(node.image), [3]), node.tensor(3)
    options = node.options
    steps = options.strideH, options.strideW, options.dilationHFactor, options.dilationWFactor
    if not kernel or max(steps) > 1 or options.padding != schema.Padding.VALID:
        raise NotLocalError("has a reach that is not known")
    for axis in SIDES:
        span = (kernel.shape[axis] - 1) * int(node.constant(1)[axis - 1]) + 1
        before = int(node.constant(2)[axis - 1][0] - node.constant(4)[axis - 1][0])
        bounds = follower.window(bounds, axis, node.shape[axis], before, span)
    return bounds


def _resize(taps: int, follower: Follower, node: Node) -> Bounds:
    if getattr(node.options, "alignCorners", False):
        raise NotLocalError("samples at places that depend on the image's size")
    bounds, half_pixel = bounds_of(node.image), getattr(node.options, "halfPixelCenters", False)
    for axis in SIDES:
        where = common.sample_positions(node.image.shape[axis], node.shape[axis], half_pixel)
        bounds = follower.resized(bounds, axis, where + 0.5 * (half_pixel and taps == 1), taps)
    return bounds


def _pad(follower: Follower, node: Node) -> Bounds:
    return common.padded(follower, node, node.constant(1)[:, 0])


def _slice(follower: Follower, node: Node) -> Bounds:
    parts = zip(map(int, node.constant(1)), node.shape, strict=True)
    return common.sliced(follower, node, [slice(start, start + count) for start, count in parts])


def _strided_slice(follower: Follower, node: Node) -> Bounds:
    options, slices = node.options, [slice(None)] * len(node.image.shape)
    if options.ellipsisMask or options.newAxisMask or options.offset:
        raise NotLocalError("has a reach that is not known")
    parts = np.stack([node.constant(index) for index in (1, 2, 3)], 1).tolist()
    for axis, (start, end, step) in enumerate(parts):
        start = None if options.beginMask >> axis & 1 else start
        end = None if options.endMask >> axis & 1 else end
        single = options.shrinkAxisMask >> axis & 1
        slices[axis] = slice(start, (start or 0) + 1 or None) if single else slice(start, end, step)
    return common.sliced(follower, node, slices)


def _reduce(follower: Follower, node: Node, index: int = 1) -> Bounds:
    return common.reduced(follower, node, np.ravel(node.constant(index)).tolist())


def _split(follower: Follower, node: Node) -> Bounds:
    return _reduce(follower, replace(node, inputs=node.inputs[::-1]))


def _last_axis(follower: Follower, node: Node) -> Bounds:
    """Also FULLY_CONNECTED, which may flatten the other axes."""
    bounds, shape = follower.mixed(bounds_of(node.image), [-1]), node.image.shape[:-1]
    if np.prod(shape) != np.prod(node.shape[:-1]) or getattr(node.options, "adjX", False):
        raise NotLocalError("works across the whole image")
    return follower.reshaped(bounds, (*shape, 1), (*node.shape[:-1], 1))


def _concatenation(follower: Follower, node: Node) -> Bounds:
    return follower.joined(node.inputs, len(node.shape), (node.options.axis,))


def _pack(follower: Follower, node: Node) -> Bounds:
    rank = len(node.shape)
    return np.expand_dims(follower.joined(node.inputs, rank - 1), node.options.axis % rank + 1)


def _unpack(follower: Follower, node: Node) -> Bounds:
    return common.reduced(follower, node, [node.options.axis])


def _transpose(follower: Follower, node: Node) -> Bounds:
    return common.transposed(bounds_of(node.image), node.constant(1))


def _gather(follower: Follower, node: Node) -> Bounds:
    return common.gathered(follower, node, node.options.axis, np.shape(node.constant(1)))


_POINTWISE = """ABS ADD ADD_N ATAN2 CAST CEIL COS DEQUANTIZE DIV ELU EQUAL EXP FAKE_QUANT FLOOR
    FLOOR_DIV FLOOR_MOD GELU GREATER GREATER_EQUAL HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG
    LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW PRELU QUANTIZE
    RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SELECT SELECT_V2 SIGN SIN SQRT SQUARE
    SQUARED_DIFFERENCE SUB TANH ZEROS_LIKE"""
_GROUPS: dict[str, Rule] = {
    _POINTWISE: common.pointwise,
    "AVERAGE_POOL_2D CONV_2D DEPTHWISE_CONV_2D L2_POOL_2D MAX_POOL_2D": _windows,
    "TRANSPOSE_CONV": _transposed,
    "EXPAND_DIMS RESHAPE SQUEEZE": common.reshape,
    "BROADCAST_TO TILE": common.repeat,
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": partial(common.shuffled, channel_axis=3, sides=(1, 2)),
    "RESIZE_NEAREST_NEIGHBOR": partial(_resize, 1),
    "RESIZE_BILINEAR": partial(_resize, 2),
    "MIRROR_PAD PAD PADV2": _pad,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD REVERSE_V2 SUM": _reduce,
    "SPLIT": _split,
    "SPLIT_V": partial(_reduce, index=2),
    "BATCH_MATMUL FULLY_CONNECTED LOG_SOFTMAX SOFTMAX": _last_axis,
    "L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION": _last_axis,
    "CONCATENATION": _concatenation,
    "PACK": _pack,
    "UNPACK": _unpack,
    "TRANSPOSE": _transpose,
    "GATHER": _gather,
}
RULES: dict[str, Rule] = {name: rule for names, rule in _GROUPS.items() for name in names.split()}
