"""How each operator is emitted in TFLite."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder
from hetgan_edge.converters.writers.tflite.general import steps
from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.padding import pads_as_same
from hetgan_edge.graph.ops import general, lowered, pointwise, resampling, windows

# The oldest operator versions that have what we use, as (float, int8, int16), where not all are 1.
# DEPTH_TO_SPACE stays at 1 for int8: every runtime runs that, and some old ones refuse 2.
VERSIONS = {
    "CONV_2D": (1, 3, 8),
    "DEPTHWISE_CONV_2D": (2, 3, 5),
    "TRANSPOSE_CONV": (3, 3, 3),
    "RESIZE_BILINEAR": (3, 3, 4),
    "LEAKY_RELU": (1, 2, 2),
    "RELU": (1, 2, 3),
    "SUB": (1, 2, 5),
    "TRANSPOSE": (4, 4, 5),
    "GATHER": (1, 2, 4),
    "SLICE": (5, 5, 5),
    "QUANTIZE": (2, 2, 2),
    "DEQUANTIZE": (2, 2, 3),
    **dict.fromkeys(("MUL", "MAXIMUM", "MINIMUM"), (1, 2, 4)),
    **dict.fromkeys(("ADD", "CONCATENATION", "MAX_POOL_2D", "PAD", "PADV2"), (1, 2, 3)),
    **dict.fromkeys(("LOGISTIC", "TANH", "GELU", "MEAN", "REDUCE_MAX"), (1, 2, 3)),
    **dict.fromkeys(("SPACE_TO_DEPTH", "STRIDED_SLICE"), (1, 2, 2)),
}


def version(name: str, params: ir.QParams | None) -> int:
    return VERSIONS.get(name, (1, 1, 1))[params.bits // 8 if params else 0]


def _padding(op: ir.Conv | windows.MaxPool) -> Any:
    same = pads_as_same(op)
    assert same or not any(op.padding + windows.trailing_padding(op)), "it is not legalised"
    return schema.Padding.SAME if same else schema.Padding.VALID


@dataclass(frozen=True)
class Emitter:
    """`sizes` are the tensors' at the file's tile. With `half`, float weights are float16."""

    file: TFLiteBuilder
    graph: ir.Graph
    sizes: dict[str, ir.Pair]
    half: bool

    def shape(self, name: str) -> NDArray[np.int32]:
        return np.array([1, *self.sizes[name], self.graph.shapes[name].channels], np.int32)

    def activation(self, name: str) -> int:
        return self.tensor(self.shape(name), self.graph.qparams.get(name))

    def tensor(self, shape: NDArray[Any], params: ir.QParams | None) -> int:
        if params is None:
            return self.file.tensor(shape.tolist(), np.float32)
        return self.file.tensor(
            shape.tolist(), f"int{params.bits}", [params.scale], params.zero_point
        )

    def number(self, value: float, params: ir.QParams | None) -> int:
        """A constant: the nearest to `value` that `params` holds."""
        if params is None:
            return self.file.constant(np.array([value], np.float32))
        steps = np.clip(np.rint([value / params.scale + params.zero_point]), *params.integers)
        scales = np.array([params.scale])
        return self.file.constant(steps.astype(f"int{params.bits}"), scales, params.zero_point)

    def __call__(self, node: ir.Node, inputs: list[int]) -> tuple[str, Any]:
        """The operator's name and options. `inputs` is changed to what the operator takes."""
        form = self.graph.qparams.get(node.inputs[0])
        match op := node.op:
            case windows.Conv(transposed=True):
                size = self.file.constant(self.shape(node.output))
                weight, bias = self.parameters(op, form)
                inputs[:] = size, weight, inputs[0], bias
                same = schema.Padding.SAME
                return "TRANSPOSE_CONV", schema.TransposeConvOptionsT(same, op.stride, op.stride)
            case windows.Conv():
                inputs += self.parameters(op, form)
                table = schema.DepthwiseConv2DOptionsT if op.depthwise else schema.Conv2DOptionsT
                options = table(_padding(op), op.stride, op.stride)
                options.dilationHFactor, options.dilationWFactor = op.dilation
                if op.depthwise:
                    options.depthMultiplier = 1
                elif form and form.bits == 16:
                    options.quantizedBiasType = schema.TensorType.INT32
                return "DEPTHWISE_CONV_2D" if op.depthwise else "CONV_2D", options
            case windows.MaxPool((height, width), stride):
                return "MAX_POOL_2D", schema.Pool2DOptionsT(
                    _padding(op), stride, stride, width, height
                )
            case windows.Pad(before, after, fill):
                assert fill in ("zeros", "lowest"), "MIRROR_PAD would leave XNNPACK"
                inputs += self._integers([(0, 0), *zip(before, after, strict=True), (0, 0)])
                inputs += [self.number(-3e38, form)] if fill == "lowest" else []
                return "PADV2" if fill == "lowest" else "PAD", None
            case windows.Crop((top, left), (bottom, right)):
                return self._slice(inputs, [0, top, left, 0], [0, -bottom, -right, 0])
            case pointwise.Arithmetic(kind):
                options = getattr(schema, f"{kind.title()}OptionsT")()
                if form and form.bits == 16:
                    options.potScaleInt16 = False
                return kind.upper(), options
            case pointwise.Concat():
                return "CONCATENATION", schema.ConcatenationOptionsT(axis=3)
            case pointwise.Clip():
                return "", None
            case pointwise.LeakyRelu(slope):
                return "LEAKY_RELU", schema.LeakyReluOptionsT(slope)
            case pointwise.Activation(kind):
                return self._activation(kind, inputs)
            case resampling.DepthToSpace(block):
                return "DEPTH_TO_SPACE", schema.DepthToSpaceOptionsT(block)
            case resampling.SpaceToDepth(block):
                return "SPACE_TO_DEPTH", schema.SpaceToDepthOptionsT(block)
            case resampling.Enlarge() | resampling.Stretch():
                inputs += self._integers(self.sizes[node.output])
                flags = op.coordinates == "align_corners", op.coordinates == "half_pixel"
                return "RESIZE_BILINEAR", schema.ResizeBilinearOptionsT(*flags)
            case resampling.Reduce(reduction):
                inputs += self._integers(op.axes(channels_last=True))
                return reduction.upper().replace("MAX", "REDUCE_MAX"), schema.ReducerOptionsT(True)
            case pointwise.Softmax():
                return "SOFTMAX", schema.SoftmaxOptionsT(1.0)
            case general.MatMul(transposed):
                return "BATCH_MATMUL", schema.BatchMatMulOptionsT(adjX=bool(transposed))
            case general.Rearrange() | general.Gather() | general.Table():
                total = int(self.shape(node.inputs[0]).prod())
                for name, constants, shape, options in steps(op, total):
                    output = self.tensor(np.array(shape), form)
                    operands = [inputs[0], *map(self.file.shared, constants)]
                    inputs[0] = self.file.operator(
                        name, version(name, form), operands, output, options
                    )
                inputs.append(self.file.constant(self.shape(node.output)))
                return "RESHAPE", None
            case lowered.Convert():
                return "QUANTIZE" if node.integer else "DEQUANTIZE", None
            case lowered.Slice(axis, start, count):
                along = np.arange(4) == axis
                return self._slice(inputs, list(along * start), list(along * (start + count)))
            case general.Join(axis):
                return "CONCATENATION", schema.ConcatenationOptionsT(axis)
            case lowered.Reshape():
                inputs.append(self.file.constant(self.shape(node.output)))
                return "RESHAPE", None
            case _:
                assert_never(op)

    def _integers(self, *lists: Sequence[Any]) -> list[int]:
        return [self.file.constant(np.array(values, np.int32)) for values in lists]

    def _activation(self, kind: pointwise.ActivationKind, inputs: list[int]) -> tuple[str, Any]:
        match kind:
            case "sigmoid":
                return "LOGISTIC", None
            case "tanh" | "elu" | "exp" | "log" | "sin" | "cos" | "sqrt":
                return kind.upper(), None
            case "gelu" | "gelu_tanh":
                return "GELU", schema.GeluOptionsT(kind == "gelu_tanh")
            case "mish":
                raise AssertionError("it is not legalised")
            case "reciprocal":
                inputs.insert(0, self.file.constant(np.ones(1, np.float32)))
                return "DIV", schema.DivOptionsT()
            case _:
                assert_never(kind)

    def _slice(self, inputs: list[int], starts: list[int], stops: list[int]) -> tuple[str, Any]:
        """Negative places count from the far side, so they hold for any tile. 0 stops at it."""
        inputs += self._integers(starts, stops, [1] * 4)
        open_ended = sum(1 << axis for axis, stop in enumerate(stops) if not stop)
        return "STRIDED_SLICE", schema.StridedSliceOptionsT(endMask=open_ended)

    def parameters(self, op: ir.Conv, form: ir.QParams | None) -> list[int]:
        order, axis = ((1, 2, 3, 0), 3) if op.depthwise else ((0, 2, 3, 1), 0)
        weight = op.weight.transpose(order)
        if op.weight_scale is not None:
            kernel = self.file.constant(op.integers().transpose(order), op.weight_scale, axis=axis)
            if form:
                scales = op.weight_scale * np.float32(form.scale)
                # On 16 bits, only the dense kernel takes a 32-bit bias, and is far quicker with it.
                long = form.bits == 16 and (op.depthwise or op.transposed)
                bias = op.bias_integers(form.scale).astype(np.int64 if long else np.int32)
                return [kernel, self.file.constant(bias, scales)]
        else:
            kernel = self.file.constant(weight.astype(np.float16 if self.half else np.float32))
        if self.half or op.weight_scale is not None:
            widened = self.file.tensor(weight.shape, np.float32)
            kernel = self.file.operator("DEQUANTIZE", 3 if self.half else 5, [kernel], widened)
        return [kernel, self.file.constant(op.bias)]
