"""A `Graph` as a `.tflite` file with a static NHWC tile."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, assert_never

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from hetgan_edge.converters.tflite_builder import TFLiteBuilder
from hetgan_edge.graph import ir

Activation = schema.ActivationFunctionType
FUSED = {
    ir.RELU: Activation.RELU,
    (0.0, 6.0): Activation.RELU6,
    (-1.0, 1.0): Activation.RELU_N1_TO_1,
}

# The oldest operator versions that have what we use, as (float, int8), where that is not 1.
# DEPTH_TO_SPACE stays at 1 for int8: every runtime runs that, and some old ones refuse 2.
VERSIONS = {
    "CONV_2D": (1, 3),
    "DEPTHWISE_CONV_2D": (2, 3),
    "TRANSPOSE_CONV": (3, 3),
    **dict.fromkeys(("ADD", "SUB", "MUL", "CONCATENATION", "MAX_POOL_2D", "LOGISTIC"), (1, 2)),
    **dict.fromkeys(("LEAKY_RELU", "SPACE_TO_DEPTH", "PAD", "PADV2"), (1, 2)),
}


def write_tflite(
    graph: ir.Graph, tile: tuple[int, int], metadata: Mapping[str, str], half: bool = False
) -> bytes:
    """The file's bytes. With `half`, float weights are stored as float16."""
    writer = _Writer(graph, tile, half)
    edge = ir.PIXEL_GRID if graph.integer else None
    noisy = writer.define(graph.input, edge)
    for node in graph.nodes:
        writer.write(node)
    return writer.file.finish(noisy, writer.read(graph.output, edge), metadata)


class _Writer:
    """A tensor's form is its grid, or None for float."""

    def __init__(self, graph: ir.Graph, tile: tuple[int, int], half: bool) -> None:
        self.graph, self.tile, self.half = graph, tile, half
        self.file = TFLiteBuilder()
        self._forms: dict[str, dict[ir.Grid | None, int]] = {}

    def shape(self, name: str) -> NDArray[np.int32]:
        shape = self.graph.shapes[name]
        sides = (round(side / shape.spacing) for side in self.tile)
        return np.array([1, *sides, shape.channels], np.int32)

    def activation(self, shape: NDArray[Any], grid: ir.Grid | None) -> int:
        if grid is None:
            return self.file.tensor(shape.tolist(), np.float32)
        return self.file.tensor(shape.tolist(), np.int8, [grid.scale], grid.zero_point)

    def define(self, name: str, grid: ir.Grid | None) -> int:
        self._forms[name] = {grid: self.activation(self.shape(name), grid)}
        return self._forms[name][grid]

    def read(self, name: str, grid: ir.Grid | None) -> int:
        """The tensor in this form, converted if it was produced in another."""
        forms = self._forms[name]
        if grid not in forms:
            form, produced = next(iter(forms.items()))
            forms[grid] = converted = self.activation(self.shape(name), grid)
            if form and grid:
                # XNNPACK's own requantization has an 8-bit multiplier, which shifts colours.
                ones = np.ones(self.graph.shapes[name].channels, np.float32)
                copy = self._parameters(replace(ir.channel_map(ones), weight_scale=ones), form)
                options = schema.DepthwiseConv2DOptionsT(schema.Padding.SAME, 1, 1, 1)
                self.file.operator("DEPTHWISE_CONV_2D", 3, [produced, *copy], converted, options)
            else:
                self.file.operator("QUANTIZE" if grid else "DEQUANTIZE", 2, [produced], converted)
        return forms[grid]

    def write(self, node: ir.Node) -> None:
        op, grids = node.op, self.graph.grids if node.integer else {}
        grid = ir.SIGMOID_GRID if grids and isinstance(op, ir.Sigmoid) else grids.get(node.output)
        forms = [grid if isinstance(op, ir.MOVERS) else grids.get(name) for name in node.inputs]
        inputs = [self.read(name, form) for name, form in zip(node.inputs, forms, strict=True)]
        kind, options = self._describe(node, inputs, forms[0])
        # GPU back ends take no activation on a transposed convolution.
        fuses = hasattr(options, "fusedActivationFunction") and kind != "TRANSPOSE_CONV"
        low, high = node.clamp
        if grid and grid.limits[0] >= low - grid.scale / 2:
            low = -math.inf
        if (node.integer and low == 0) or (fuses and node.clamp in FUSED and not node.integer):
            options.fusedActivationFunction = FUSED[ir.RELU if node.integer else node.clamp]
            low, high = ir.UNCLAMPED
        steps: list[tuple[str, list[int], Any]] = [(kind, inputs[1:], options)] if kind else []
        if not node.integer and (low, high) == ir.RELU:
            steps.append(("RELU", [], None))
        elif not node.integer:
            for name, limit in (("MAXIMUM", low), ("MINIMUM", high)):
                if math.isfinite(limit):
                    steps.append((name, [self.file.constant(np.array([limit], np.float32))], None))
        if not steps:
            self._forms[node.output] = {None: inputs[0]}
        current = inputs[0]
        for name, others, options in steps:
            version = VERSIONS.get(name, (1, 1))[node.integer]
            output = self.define(node.output, grid)
            current = self.file.operator(name, version, [current, *others], output, options)

    def _describe(self, node: ir.Node, inputs: list[int], form: ir.Grid | None) -> tuple[str, Any]:
        """The operator's name and options. `inputs` is changed to what the operator takes."""
        match op := node.op:
            case ir.Conv(transposed=True):
                size = self.file.constant(self.shape(node.output))
                weight, bias = self._parameters(op, form)
                inputs[:] = size, weight, inputs[0], bias
                same = schema.Padding.SAME
                return "TRANSPOSE_CONV", schema.TransposeConvOptionsT(same, op.stride, op.stride)
            case ir.Conv():
                padding = self._pad(node, op, inputs, form)
                inputs += self._parameters(op, form)
                table = schema.DepthwiseConv2DOptionsT if op.depthwise else schema.Conv2DOptionsT
                options = table(padding, op.stride, op.stride)
                options.dilationHFactor, options.dilationWFactor = op.dilation
                if op.depthwise:
                    options.depthMultiplier = 1
                return "DEPTHWISE_CONV_2D" if op.depthwise else "CONV_2D", options
            case ir.MaxPool((height, width), stride):
                padding = self._pad(node, op, inputs, form)
                return "MAX_POOL_2D", schema.Pool2DOptionsT(padding, stride, stride, width, height)
            case ir.Arithmetic(kind):
                return kind.upper(), getattr(schema, f"{kind.title()}OptionsT")()
            case ir.Concat():
                return "CONCATENATION", schema.ConcatenationOptionsT(axis=3)
            case ir.Clip():
                return "", None
            case ir.LeakyRelu(slope):
                return "LEAKY_RELU", schema.LeakyReluOptionsT(slope)
            case ir.Sigmoid():
                return "LOGISTIC", None
            case ir.DepthToSpace(block):
                return "DEPTH_TO_SPACE", schema.DepthToSpaceOptionsT(block)
            case ir.SpaceToDepth(block):
                return "SPACE_TO_DEPTH", schema.SpaceToDepthOptionsT(block)
            case _:
                assert_never(op)

    def _pad(
        self, node: ir.Node, op: ir.Conv | ir.MaxPool, inputs: list[int], form: ir.Grid | None
    ) -> Any:
        """The padding mode, after an explicit pad if TFLite's SAME would put it elsewhere."""
        if op.padding == tuple(max(span - op.stride, 0) // 2 for span in op.span):
            return schema.Padding.SAME
        sides = zip(op.padding, ir.trailing_padding(op), strict=True)
        amounts = np.array([(0, 0), *sides, (0, 0)], np.int32)
        kind, operands = "PAD", [inputs[0], self.file.constant(amounts)]
        if isinstance(op, ir.MaxPool) and not (form and form.zero_point == -128):
            lowest = np.array([-128], np.int8) if form else np.array([-3e38], np.float32)
            scales, zero_point = (np.array([form.scale]), form.zero_point) if form else (None, 0)
            kind, operands = "PADV2", [*operands, self.file.constant(lowest, scales, zero_point)]
        padded = self.activation(self.shape(node.inputs[0]) + amounts.sum(1), form)
        inputs[0] = self.file.operator(kind, VERSIONS[kind][node.integer], operands, padded)
        return schema.Padding.VALID

    def _parameters(self, op: ir.Conv, form: ir.Grid | None) -> list[int]:
        order, axis = ((1, 2, 3, 0), 3) if op.depthwise else ((0, 2, 3, 1), 0)
        weight = op.weight.transpose(order)
        if op.weight_scale is not None:
            kernel = self.file.constant(op.integers().transpose(order), op.weight_scale, axis=axis)
            if form:
                scales = op.weight_scale * np.float32(form.scale)
                return [kernel, self.file.constant(op.bias_integers(form.scale), scales)]
        else:
            kernel = self.file.constant(weight.astype(np.float16 if self.half else np.float32))
        if self.half or op.weight_scale is not None:
            widened = self.file.tensor(weight.shape, np.float32)
            kernel = self.file.operator("DEQUANTIZE", 3 if self.half else 5, [kernel], widened)
        return [kernel, self.file.constant(op.bias)]
