"""What each TFLite operator means, as ONNX nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Fused = schema.ActivationFunctionType
FAR = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Step:
    """One operator's inputs, their shapes and its options. Its nodes are added to `nodes`."""

    layer: str
    inputs: list[str]
    shapes: list[list[int]]
    options: Any
    constants: dict[str, NDArray[Any]]
    nodes: list[onnx.NodeProto]

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is not a name is a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants[name := f"c{len(self.constants)}"] = np.asarray(value)
                value = name
            names.append(value)
        output = f"n{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, names, [output], self.layer, **attributes))
        return output

    def as_nchw(self, kind: str, image: str, *others: str, **attributes: Any) -> str:
        image = self.node("Transpose", image, perm=(0, 3, 1, 2))
        return self.node(
            "Transpose", self.node(kind, image, *others, **attributes), perm=(0, 2, 3, 1)
        )

    def window(self, kind: str, image: str, *others: str, **attributes: Any) -> str:
        padding = "SAME_UPPER" if self.options.padding == schema.Padding.SAME else "VALID"
        strides = self.options.strideH, self.options.strideW
        return self.as_nchw(kind, image, *others, auto_pad=padding, strides=strides, **attributes)


def restate(name: str, step: Step, outputs: list[str]) -> None:
    """An operator with no options needs no entry here if ONNX has one of the same name."""
    same_name = name.title().replace("_", "")
    if name in MEANINGS:
        value = MEANINGS[name](step)
        fused = getattr(step.options, "fusedActivationFunction", Fused.NONE)
        if fused == Fused.TANH:
            step.node("Tanh", value)
        elif fused != Fused.NONE:
            step.node("Clip", value, *FUSED[fused])
    elif onnx.defs.has(same_name) and not (step.options and vars(step.options)):
        step.node(same_name, *step.inputs)
    else:
        step.node(name, *step.inputs, domain="tflite")
    step.nodes[-1].output[:] = outputs


def _convolution(depthwise: bool, s: Step) -> str:
    (image, weight, *bias), channels = s.inputs, s.shapes[0][3]
    weight = s.node("Transpose", weight, perm=(3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
    groups = channels if depthwise else channels // s.shapes[1][3]
    dilations = s.options.dilationHFactor, s.options.dilationWFactor
    return s.window("Conv", image, weight, *bias, group=groups, dilations=dilations)


def _transposed(s: Step) -> str:
    _, weight, image, *bias = s.inputs
    gaps = np.maximum([s.options.strideH, s.options.strideW] - np.array(s.shapes[1][1:3]), 0)
    weight = s.node("Transpose", weight, perm=(3, 0, 1, 2))
    return s.window("ConvTranspose", image, weight, *bias, output_padding=gaps.tolist())


def _pool(kind: str, s: Step) -> str:
    return s.window(kind, s.inputs[0], kernel_shape=(s.options.filterHeight, s.options.filterWidth))


def _dense(s: Step) -> str:
    value = s.inputs[0]
    if not s.options.keepNumDims:
        value = s.node("Reshape", value, [-1, s.shapes[1][1]])
    return s.node("Gemm", value, *s.inputs[1:], transB=1)


def _matmul(s: Step) -> str:
    operands = []
    for value, shape, adjoint in zip(
        s.inputs, s.shapes, (s.options.adjX, s.options.adjY), strict=True
    ):
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        operands.append(s.node("Transpose", value, perm=order) if adjoint else value)
    return s.node("MatMul", *operands)


def _resize(mode: str, s: Step) -> str:
    centred, corners = s.options.halfPixelCenters, s.options.alignCorners
    return s.node(
        "Resize",
        *(s.inputs[0], "", "", s.inputs[1]),
        axes=(1, 2),
        mode=mode,
        coordinate_transformation_mode=(
            "align_corners" if corners else "half_pixel" if centred else "asymmetric"
        ),
        nearest_mode="round_prefer_ceil" if centred or corners else "floor",
    )


def _pad(s: Step) -> str:
    mode = "constant"
    if isinstance(s.options, schema.MirrorPadOptionsT):
        # A mirror that repeats the last pixel is a replication, if it is one pixel wide.
        narrow = np.max(s.constants.get(s.inputs[1], 2)) <= 1
        reflects = s.options.mode == schema.MirrorPadMode.REFLECT
        mode = "reflect" if reflects else "edge" if narrow else "symmetric"
    amounts = s.node("Reshape", s.node("Transpose", s.inputs[1]), [-1])
    return s.node("Pad", s.inputs[0], amounts, *s.inputs[2:], mode=mode)


def _strided_slice(s: Step) -> str:
    value, starts, stops, steps = s.inputs
    if s.options.ellipsisMask or s.options.newAxisMask:
        return s.node("STRIDED_SLICE", *s.inputs, domain="tflite")
    axes, far = np.arange(s.shapes[1][0]), FAR * np.sign(s.constants.get(steps, 1))
    from_start, to_end, dropped = (
        (mask >> axes) % 2 == 1
        for mask in (s.options.beginMask, s.options.endMask, s.options.shrinkAxisMask)
    )
    starts = s.node("Where", from_start & ~dropped, -far, starts)
    stops = s.node("Where", to_end | dropped, far, stops)
    value = s.node("Slice", value, starts, stops, axes, steps)
    for axis in axes[dropped][::-1]:
        value = s.node("Gather", value, 0, axis=int(axis))
    return value


def _slice(s: Step) -> str:
    value, starts, sizes = s.inputs
    stops = s.node("Where", s.node("Less", sizes, 0), FAR, s.node("Add", starts, sizes))
    return s.node("Slice", value, starts, stops)


def _reduce(kind: str, s: Step) -> str:
    axes = s.node("Reshape", s.inputs[1], [-1])
    return s.node(kind, s.inputs[0], axes, keepdims=int(s.options.keepDims))


def _pack(s: Step) -> str:
    parts = [s.node("Unsqueeze", value, [s.options.axis]) for value in s.inputs]
    return s.node("Concat", *parts, axis=s.options.axis)


def _square(s: Step, value: str) -> str:
    return s.node("Mul", value, value)


def _plain(kind: str, *extra: Any) -> Callable[[Step], str]:
    return lambda s: s.node(kind, *s.inputs, *extra)


FUSED = {
    Fused.RELU: (0.0,),
    Fused.RELU6: (0.0, 6.0),
    Fused.RELU_N1_TO_1: (-1.0, 1.0),
}
MEANINGS: dict[str, Callable[[Step], str]] = {
    **{name: _plain(name.title()) for name in ("ADD", "SUB", "MUL", "DIV", "SHAPE")},
    "CONV_2D": partial(_convolution, False),
    "DEPTHWISE_CONV_2D": partial(_convolution, True),
    "TRANSPOSE_CONV": _transposed,
    "MAX_POOL_2D": partial(_pool, "MaxPool"),
    "AVERAGE_POOL_2D": partial(_pool, "AveragePool"),
    "FULLY_CONNECTED": _dense,
    "RESIZE_BILINEAR": partial(_resize, "linear"),
    "RESIZE_NEAREST_NEIGHBOR": partial(_resize, "nearest"),
    "DEPTH_TO_SPACE": lambda s: s.as_nchw("DepthToSpace", *s.inputs, blocksize=s.options.blockSize),
    "SPACE_TO_DEPTH": lambda s: s.as_nchw("SpaceToDepth", *s.inputs, blocksize=s.options.blockSize),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), _pad),
    "MEAN": partial(_reduce, "ReduceMean"),
    "SUM": partial(_reduce, "ReduceSum"),
    "REDUCE_MAX": partial(_reduce, "ReduceMax"),
    "ADD_N": _plain("Sum"),
    "MAXIMUM": _plain("Max"),
    "MINIMUM": _plain("Min"),
    "FLOOR_MOD": _plain("Mod"),
    "SQUARE": lambda s: _square(s, s.inputs[0]),
    "SQUARED_DIFFERENCE": lambda s: _square(s, s.node("Sub", *s.inputs)),
    "RSQRT": lambda s: s.node("Reciprocal", s.node("Sqrt", *s.inputs)),
    # TensorFlow's own operator, which its GELU is made of.
    "Erfc": lambda s: s.node("Sub", 1.0, s.node("Erf", *s.inputs)),
    "SOFTMAX": lambda s: s.node("Softmax", s.node("Mul", s.inputs[0], s.options.beta)),
    "BATCH_MATMUL": _matmul,
    "LOGISTIC": _plain("Sigmoid"),
    "RELU6": _plain("Clip", 0.0, 6.0),
    "RELU_0_TO_1": _plain("Clip", 0.0, 1.0),
    "RELU_N1_TO_1": _plain("Clip", -1.0, 1.0),
    "PRELU": _plain("PRelu"),
    "LEAKY_RELU": lambda s: s.node("LeakyRelu", *s.inputs, alpha=s.options.alpha),
    "GELU": lambda s: s.node(
        "Gelu", *s.inputs, approximate=("none", "tanh")[s.options.approximate]
    ),
    "DEQUANTIZE": lambda s: s.node("Cast", *s.inputs, to=onnx.TensorProto.FLOAT),
    "CONCATENATION": lambda s: s.node("Concat", *s.inputs, axis=s.options.axis),
    "PACK": _pack,
    "STRIDED_SLICE": _strided_slice,
    "SLICE": _slice,
    "REVERSE_V2": lambda s: s.node("Slice", s.inputs[0], [FAR], [-FAR], s.inputs[1], [-1]),
    "GATHER": lambda s: s.node("Gather", *s.inputs, axis=s.options.axis),
    "SPLIT": lambda s: s.node(
        "Split", s.inputs[1], axis=s.constants[s.inputs[0]].item(), num_outputs=s.options.numSplits
    ),
    "SPLIT_V": lambda s: s.node("Split", *s.inputs[:2], axis=s.constants[s.inputs[2]].item()),
    "TRANSPOSE": lambda s: s.node("Transpose", s.inputs[0], perm=s.constants[s.inputs[1]].tolist()),
    "RESHAPE": lambda s: s.node(
        "Reshape", s.inputs[0], *(s.inputs[1:] or [s.options.newShape.tolist()])
    ),
    "SQUEEZE": lambda s: s.node("Squeeze", *s.inputs, s.options.squeezeDims.tolist()),
    "EXPAND_DIMS": lambda s: s.node("Unsqueeze", s.inputs[0], s.node("Reshape", s.inputs[1], [1])),
    "BROADCAST_TO": _plain("Expand"),
    "FILL": lambda s: s.node("Expand", *s.inputs[::-1]),
}
