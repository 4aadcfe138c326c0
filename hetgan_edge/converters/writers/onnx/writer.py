"""A legalised `Graph` as an `.onnx` file: NHWC at its ends, and QDQ where it is integer."""

import math
from collections.abc import Mapping

from onnx import TensorProto, ValueInfoProto, helper

from hetgan_edge.converters.writers.onnx.builder import OPSET, WIDE_OPSET, OnnxBuilder
from hetgan_edge.converters.writers.onnx.operators import Emitter, channels_last
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.lowered import Convert


def write_onnx(
    graph: ir.Graph,
    size: ir.Pair | None,
    metadata: Mapping[str, str],
    half: bool = False,
    named: bool = False,
) -> bytes:
    """With `half`, float weights are float16. If `named`, nodes bear their layers' names."""
    writer, scale = _Writer(graph, half), graph.signature.scale
    for node in graph.nodes:
        writer.file.prefix = f"{' + '.join(node.layers) or node.output}#" * named
        writer.write(node)
    writer.read(graph.output, True)

    def end(name: str, tensor: str, times: int) -> ValueInfoProto:
        shape, factor = graph.shapes[tensor], f"{times} * " * (times > 1)
        sides = [times * n for n in size] if size else [f"{factor}height", f"{factor}width"]
        element = TensorProto.UINT8 if tensor in graph.qparams else TensorProto.FLOAT
        dimensions = [1, *((1, 1) if shape.pooled else sides), shape.channels]
        return helper.make_tensor_value_info(name, element, dimensions)

    inputs = [end(each.name, name, 1) for name, each in graph.inputs.items()]
    return writer.file.finish(inputs, end(ir.DENOISED, graph.output, scale), metadata)


class _Writer:
    def __init__(self, graph: ir.Graph, half: bool) -> None:
        wide = any(params.bits == 16 for params in graph.qparams.values())
        self.graph, self.file = graph, OnnxBuilder(WIDE_OPSET if wide else OPSET)
        self.emit = Emitter(self.file, graph, half)
        # Each tensor's values, by whether the channels come last.
        self.values = {name: {True: each.name} for name, each in graph.inputs.items()}

    def read(self, name: str, last: bool) -> str:
        values = self.values[name]
        if last not in values:
            order, params = (0, 2, 3, 1) if last else (0, 3, 1, 2), self.graph.qparams.get(name)
            values[last] = self.file.move("Transpose", values[not last], params, perm=order)
        return values[last]

    def write(self, node: ir.Node) -> None:
        file, qparams = self.file, self.graph.qparams
        params, last = qparams.get(node.output), channels_last(node)
        if node.op == Convert():  # It is done in its reader's layout.
            last = all(map(channels_last, self.graph.consumers[node.output][:1]))
        inputs = [file.dequantize(self.read(name, last), qparams.get(name)) for name in node.inputs]
        value = self.emit(node, inputs)
        if params and params.bits == 8:
            value = file.quantize(value, params)
            if node.clamp[0] == 0 and params.zero_point > -128:
                # A ReLU between a convolution and its quantizer would keep them from fusing. In
                # this form, ONNX Runtime keeps it integer and Qualcomm's compiler takes it.
                value = file.move("LeakyRelu", value, params, alpha=0.0)
        elif params:
            value = self._clamped_wide(file.quantize(value, params), node.clamp, params)
        else:
            value = self._clamped(value, node.clamp)
        self.values[node.output] = {last: value}

    def _clamped_wide(self, value: str, clamp: ir.Clamp, params: ir.QParams) -> str:
        """Qualcomm's simulator gets a Clip of 16-bit values wrong, and Max and Min right."""
        file = self.file
        if clamp[0] == 0:
            value = file.move("Relu", value, params)
        for kind, limit in (("Max", clamp[0] or -math.inf), ("Min", clamp[1])):
            if math.isfinite(limit):
                value = file.move(kind, value, params, file.quantized_constant(limit, params))
        return value

    def _clamped(self, value: str, clamp: ir.Clamp) -> str:
        if clamp in (ir.UNCLAMPED, ir.RELU):
            return self.file.emit("Relu", value) if clamp == ir.RELU else value
        limits = (self.file.number(limit) if math.isfinite(limit) else "" for limit in clamp)
        return self.file.emit("Clip", value, *limits)
