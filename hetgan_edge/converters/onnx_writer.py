"""A `Graph` as an `.onnx` file: NHWC at its ends, any size, and QDQ where it is int8.

Activations are uint8, with which ONNX Runtime keeps every convolution in integers on x86.
"""

import math
from collections.abc import Mapping
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hetgan_edge.graph import ir
from hetgan_edge.graph.phases import in_phases

# The oldest with per-channel scales, so that old runtimes and vendors' tools open the file.
OPSET = 13
IR_VERSION = 7


def write_onnx(graph: ir.Graph, metadata: Mapping[str, str], half: bool = False) -> bytes:
    """The file's bytes. With `half`, float weights are stored as float16."""
    graph = in_phases(graph)  # ONNX Runtime has no int8 transposed convolution.
    writer = _Writer(graph, half)
    edge = ir.PIXEL_GRID if graph.integer else None
    writer.forms[graph.input] = {edge: writer.emit("Transpose", "noisy", perm=(0, 3, 1, 2))}
    for node in graph.nodes:
        writer.write(node)
    writer.emit("Transpose", writer.read(graph.output, edge), perm=(0, 2, 3, 1))
    writer.nodes[-1].output[0] = "denoised"

    element = TensorProto.UINT8 if edge else TensorProto.FLOAT
    noisy, denoised = (
        helper.make_tensor_value_info(name, element, (1, "height", "width", graph.channels))
        for name in ("noisy", "denoised")
    )
    model = helper.make_model(
        helper.make_graph(writer.nodes, "denoiser", [noisy], [denoised], writer.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="hetgan-edge",
    )
    helper.set_model_props(model, dict(metadata))
    data: bytes = model.SerializeToString(deterministic=True)
    return data


class _Writer:
    """A tensor's form is its grid, or None for float."""

    def __init__(self, graph: ir.Graph, half: bool) -> None:
        self.graph, self.half = graph, half
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.forms: dict[str, dict[ir.Grid | None, str]] = {}
        self._grids: dict[ir.Grid, tuple[str, str]] = {}

    def emit(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def convert(self, kind: str, value: str, grid: ir.Grid) -> str:
        if grid not in self._grids:
            scale, zero = (
                np.array(grid.scale, np.float32),
                np.array(grid.zero_point + 128, np.uint8),
            )
            self._grids[grid] = self.constant(scale), self.constant(zero)
        return self.emit(kind, value, *self._grids[grid])

    def read(self, name: str, grid: ir.Grid | None) -> str:
        """The tensor in this form, converted if it was produced in another."""
        forms = self.forms[name]
        if grid not in forms:
            form, value = next(iter(forms.items()))
            value = self.convert("DequantizeLinear", value, form) if form else value
            if grid:
                forms[grid] = self.convert("QuantizeLinear", value, grid)
            else:
                # ONNX Runtime would quantize a float convolution that directly follows. This
                # does nothing, and stands between them.
                forms[grid] = self.emit("Max", value, self.constant(np.array(-3e38, np.float32)))
        return forms[grid]

    def write(self, node: ir.Node) -> None:
        op, grids = node.op, self.graph.grids if node.integer else {}
        grid = grids.get(node.output)
        if grid and isinstance(op, ir.Sigmoid):
            grid = ir.SIGMOID_GRID
        if isinstance(op, ir.DepthToSpace) and grid:
            shuffled = self.emit(
                "DepthToSpace", self.read(node.inputs[0], grid), blocksize=op.block
            )
            self.forms[node.output] = {grid: shuffled}
            return
        inputs = []
        for name in node.inputs:
            form = grids.get(name)
            value = self.read(name, form)
            inputs.append(self.convert("DequantizeLinear", value, form) if form else value)
        value = self._operator(node, inputs)
        low, high = node.clamp
        if grid:
            value = self.convert("QuantizeLinear", value, grid)
            if low == 0 and grid.zero_point > -128:
                # A ReLU between a convolution and its quantizer would keep them from fusing.
                value = self.emit("Clip", value, self._grids[grid][1])
        elif node.clamp == ir.RELU:
            value = self.emit("Relu", value)
        elif node.clamp != ir.UNCLAMPED:
            limits = (
                self.constant(np.array(v, np.float32)) if math.isfinite(v) else ""
                for v in (low, high)
            )
            value = self.emit("Clip", value, *limits)
        self.forms[node.output] = {grid: value}

    def _operator(self, node: ir.Node, inputs: list[str]) -> str:
        match op := node.op:
            case ir.Conv():
                return self.emit(
                    "ConvTranspose" if op.transposed else "Conv",
                    *inputs,
                    *self._parameters(node, op),
                    kernel_shape=op.weight.shape[2:],
                    strides=(op.stride, op.stride),
                    pads=op.padding + ir.trailing_padding(op),
                    dilations=op.dilation,
                    group=len(op.weight) if op.depthwise else 1,
                )
            case ir.MaxPool(span, stride, padding):
                pads = padding + ir.trailing_padding(op)
                return self.emit(
                    "MaxPool", *inputs, kernel_shape=span, strides=(stride,) * 2, pads=pads
                )
            case ir.Arithmetic(kind):
                return self.emit(kind.title(), *inputs)
            case ir.Concat():
                return self.emit("Concat", *inputs, axis=1)
            case ir.Clip():
                return inputs[0]
            case ir.LeakyRelu(slope):
                return self.emit("LeakyRelu", *inputs, alpha=slope)
            case ir.Sigmoid():
                return self.emit("Sigmoid", *inputs)
            case ir.DepthToSpace(block) | ir.SpaceToDepth(block):
                return self.emit(type(op).__name__, *inputs, blocksize=block)
            case _:
                assert_never(op)

    def _parameters(self, node: ir.Node, op: ir.Conv) -> tuple[str, str]:
        order = (1, 0, 2, 3) if op.transposed else (0, 1, 2, 3)
        if op.weight_scale is None:
            stored = op.weight.transpose(order).astype(np.float16 if self.half else np.float32)
            kernel = self.constant(stored)
            kernel = self.emit("Cast", kernel, to=TensorProto.FLOAT) if self.half else kernel
            return kernel, self.constant(op.bias)
        integers = self.constant(op.integers().transpose(order))
        if not node.integer:
            # Unlike DequantizeLinear, runtimes fold these two when they load the file.
            scales = self.constant(op.weight_scale[:, None, None, None].transpose(order))
            kernel = self.emit("Mul", self.emit("Cast", integers, to=TensorProto.FLOAT), scales)
            return kernel, self.constant(op.bias)
        scale, count = self.graph.grids[node.inputs[0]].scale, len(op.weight)
        weights = integers, self.constant(op.weight_scale), self.constant(np.zeros(count, np.int8))
        biases = map(self.constant, (op.bias_integers(scale), op.weight_scale * np.float32(scale)))
        return self.emit("DequantizeLinear", *weights, axis=0), self.emit(
            "DequantizeLinear", *biases, axis=0
        )
