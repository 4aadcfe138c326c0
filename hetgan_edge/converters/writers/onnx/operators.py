"""How each operator is emitted in ONNX."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import assert_never

import numpy as np
from onnx import TensorProto

from hetgan_edge.converters.writers.onnx.builder import OnnxBuilder
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops import general, lowered, pointwise, resampling, windows
from hetgan_edge.graph.saturation import saturates


def channels_last(node: ir.Node) -> bool:
    """Whether the node is written on NHWC tensors.

    ONNX Runtime runs integer convolutions in NHWC, and cancels the transposes around them only
    if what lies between is NHWC too. General tensors are defined in that order.
    """
    either = pointwise.Pointwise | resampling.DepthToSpace | windows.Pad | windows.Crop
    return isinstance(node.op, general.General | pointwise.Softmax) or (
        node.integer and isinstance(node.op, either)
    )


@dataclass(frozen=True)
class Emitter:
    """With `half`, float weights are stored as float16."""

    file: OnnxBuilder
    graph: ir.Graph
    half: bool

    def __call__(self, node: ir.Node, inputs: list[str]) -> str:
        file, emit, integers = self.file, self.file.emit, self.file.integers
        depth, sides = (3, (1, 2)) if channels_last(node) else (1, (2, 3))
        match op := node.op:
            case windows.Conv() if node.keep_float and op.per_pixel and op.weight.shape[1] == 1:
                scaled = emit("Mul", *inputs, file.constant(op.weight[:, 0]))
                return emit("Add", scaled, file.constant(op.bias[:, None, None]))
            case windows.Conv():
                return emit(
                    "ConvTranspose" if op.transposed else "Conv",
                    *inputs,
                    *self._parameters(node, op),
                    kernel_shape=op.weight.shape[2:],
                    strides=(op.stride, op.stride),
                    pads=op.padding + windows.trailing_padding(op),
                    dilations=op.dilation,
                    group=len(op.weight) if op.depthwise else 1,
                )
            case windows.MaxPool(span, stride, padding):
                pads = padding + windows.trailing_padding(op)
                return emit("MaxPool", *inputs, kernel_shape=span, strides=(stride,) * 2, pads=pads)
            case windows.Pad(before, after, fill):
                assert fill != "lowest"
                amounts = np.zeros((2, 4), np.int64)
                amounts[:, sides] = before, after
                mode = windows.NUMPY_FILLS[fill]
                return emit("Pad", *inputs, file.constant(amounts.ravel()), mode=mode)
            case windows.Crop(before, after):
                ends = integers(*(-n or np.iinfo(np.int32).max for n in after))
                return emit("Slice", *inputs, integers(*before), ends, integers(*sides))
            case pointwise.Arithmetic(kind):
                return emit(kind.title(), *inputs)
            case pointwise.Concat():
                return emit("Concat", *inputs, axis=depth)
            case pointwise.Clip():
                return inputs[0]
            case pointwise.LeakyRelu(slope):
                return emit("LeakyRelu", *inputs, alpha=slope)
            case pointwise.Activation(kind):
                return self._activation(kind, inputs[0])
            case resampling.DepthToSpace(block) if channels_last(node):
                return self._shuffled(node, inputs[0], block)
            case resampling.DepthToSpace(block) | resampling.SpaceToDepth(block):
                return emit(type(op).__name__, *inputs, blocksize=block)
            case resampling.Enlarge(factor, coordinates):
                scales = file.constant(np.array([1, 1, factor, factor], np.float32))
                return self._bilinear(coordinates, *inputs, "", scales)
            case resampling.Stretch(spacing, coordinates):
                image = self._image_size()
                planes = integers(1, self.graph.shapes[node.output].channels)
                size = emit("Concat", planes, emit("Div", image, integers(spacing)), axis=0)
                return self._bilinear(coordinates, *inputs, "", "", size)
            case resampling.Reduce(reduction, over):
                if (reduction, over) == ("mean", "image"):
                    return emit("GlobalAveragePool", *inputs)
                name, axes = f"Reduce{reduction.title()}", op.axes(channels_last(node))
                if file.opset < 18 and reduction != "sum":
                    return emit(name, *inputs, axes=axes)
                return emit(name, *inputs, integers(*axes))
            case pointwise.Softmax():
                return emit("Softmax", *inputs, axis=depth)
            case general.Join(axis):
                return emit("Concat", *inputs, axis=axis)
            case general.MatMul(transposed):
                first = emit("Transpose", inputs[0], perm=(0, 1, 3, 2)) if transposed else inputs[0]
                return emit("MatMul", first, inputs[1])
            case general.Table(kind, _, lengths, values):
                spread = emit("Reshape", *inputs, integers(*lengths))
                result = emit(kind.title(), spread, file.shared(values))
                return emit("Reshape", result, emit("Shape", *inputs))
            case general.Rearrange() | general.Gather():
                return self._regrouped(op, inputs[0])
            case lowered.Convert():
                # ONNX Runtime would quantize a float convolution that directly follows. The Max
                # does nothing, and stands between them.
                return inputs[0] if node.integer else emit("Max", *inputs, file.number(-3e38))
            case lowered.Slice() | lowered.Reshape():
                raise AssertionError("no target that takes ONNX needs these")
            case _:
                assert_never(op)

    def _image_size(self) -> str:
        shape = self.file.emit("Shape", self.graph.inputs[self.graph.image].name)
        return self.file.emit("Gather", shape, self.file.integers(1, 2))

    def _regrouped(self, op: general.Rearrange | general.Gather, x: str) -> str:
        emit, integers = self.file.emit, self.file.integers
        if isinstance(op, general.Gather):
            x = emit(
                "Gather", emit("Reshape", x, integers(-1, op.run)), self.file.shared(op.indices)
            )
        else:
            x = emit("Reshape", x, integers(*op.lengths))
            for axis, (start, count) in enumerate(zip(op.starts, op.counts, strict=True)):
                if count != op.lengths[axis]:
                    x = emit("Slice", x, integers(start), integers(start + count), integers(axis))
            x = emit("Transpose", x, perm=op.order)
        if op.sides:
            return emit("Reshape", x, integers(1, *op.sides, op.result.channels))
        down, up = Fraction(op.result.spacing).limit_denominator(64).as_integer_ratio()
        sides = emit("Div", emit("Mul", self._image_size(), integers(up)), integers(down))
        shape = emit("Concat", integers(1), sides, integers(op.result.channels), axis=0)
        return self.file.declare(emit("Reshape", x, shape), (1, None, None, op.result.channels))

    def _shuffled(self, node: ir.Node, deep: str, block: int) -> str:
        """Depth-to-space on integers in NHWC, which ONNX's own operator does not take."""
        file, params = self.file, self.graph.qparams[node.output]
        split = file.quantize(file.emit("Reshape", deep, file.integers(0, 0, 0, block, -1)), params)
        rows = file.move("Transpose", split, params, perm=(0, 1, 3, 2, 4))
        scaled = file.emit("Mul", file.emit("Shape", split), file.integers(1, block, block, 0, 0))
        sides = file.emit("Gather", scaled, file.integers(0, 1, 2))
        channels = self.graph.shapes[node.output].channels
        shape = file.emit("Concat", sides, file.integers(channels), axis=0)
        joined = file.emit("Reshape", file.dequantize(rows, params), shape)
        return file.declare(joined, (1, None, None, channels))

    def _bilinear(self, coordinates: str, *inputs: str) -> str:
        return self.file.emit(
            "Resize", *inputs, mode="linear", coordinate_transformation_mode=coordinates
        )

    def _activation(self, kind: pointwise.ActivationKind, x: str) -> str:
        emit, number = self.file.emit, self.file.number
        # The operator set has no GELU or Mish, so they are spelled out.
        match kind:
            case "sigmoid" | "tanh" | "elu" | "exp" | "log" | "sin" | "cos" | "sqrt" | "reciprocal":
                return emit(kind.title(), x)
            case "mish":
                return emit("Mul", x, emit("Tanh", emit("Softplus", x)))
            case "gelu":
                gate = emit("Erf", emit("Div", x, number(math.sqrt(2))))
            case "gelu_tanh":
                cubic = emit("Add", x, emit("Mul", emit("Pow", x, number(3)), number(0.044715)))
                gate = emit("Tanh", emit("Mul", cubic, number(math.sqrt(2 / math.pi))))
            case _:
                assert_never(kind)
        return emit("Mul", emit("Mul", x, emit("Add", gate, number(1))), number(0.5))

    def _parameters(self, node: ir.Node, op: ir.Conv) -> tuple[str, str]:
        emit, constant = self.file.emit, self.file.constant
        order = (1, 0, 2, 3) if op.transposed else (0, 1, 2, 3)
        if op.weight_scale is None:
            stored = op.weight.transpose(order).astype(np.float16 if self.half else np.float32)
            kernel = constant(stored)
            kernel = emit("Cast", kernel, to=TensorProto.FLOAT) if self.half else kernel
            return kernel, constant(op.bias)
        if not node.integer:
            integers = constant(op.integers().transpose(order))
            # Unlike DequantizeLinear, runtimes fold these two when they load the file.
            scales = constant(op.weight_scale[:, None, None, None].transpose(order))
            kernel = emit("Mul", emit("Cast", integers, to=TensorProto.FLOAT), scales)
            return kernel, constant(op.bias)
        params, values = self.graph.qparams[node.inputs[0]], op.integers()
        # ONNX Runtime's x86 kernels for unsigned weights are slower, but never saturate.
        zero = np.uint8(128) if params.bits == 8 and saturates(op) else np.int8(0)
        stored, scale = (values + np.int16(zero)).astype(zero.dtype), params.scale
        weights = constant(stored), constant(op.weight_scale), constant(np.full(len(values), zero))
        biases = map(constant, (op.bias_integers(scale), op.weight_scale * np.float32(scale)))
        return emit("DequantizeLinear", *weights, axis=0), emit("DequantizeLinear", *biases, axis=0)
