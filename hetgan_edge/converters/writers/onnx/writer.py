"""A `Graph` as an `.onnx` file: NHWC at its ends, any size, and QDQ where it is int8."""

import math
from collections.abc import Mapping

from onnx import TensorProto, helper

from hetgan_edge.converters.writers.onnx.builder import OPSET, WIDE_OPSET, OnnxBuilder
from hetgan_edge.converters.writers.onnx.operators import Emitter, channels_last
from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.phases import in_phases

# How a tensor is held: its grid, or None for float; and whether its channels come last.
Form = tuple[ir.QParams | None, bool]


def write_onnx(
    graph: ir.Graph, metadata: Mapping[str, str], half: bool = False, named: bool = False
) -> bytes:
    """With `half`, float weights are float16. If `named`, nodes bear their layers' names."""
    graph = in_phases(graph)  # ONNX Runtime has no int8 transposed convolution.
    writer = _Writer(graph, half)
    edge = ir.PIXEL_QPARAMS if graph.integer else None
    writer.forms |= {name: {(edge, True): each.name} for name, each in graph.inputs.items()}
    for node in graph.nodes:
        writer.file.prefix = f"{' + '.join(node.layers) or node.output}#" * named
        if node.output not in graph.inputs:
            writer.write(node)
    writer.read(graph.output, edge, True)

    element, signature = TensorProto.UINT8 if edge else TensorProto.FLOAT, graph.signature
    times = f"{signature.scale} * " * (signature.scale > 1)
    inputs = [
        helper.make_tensor_value_info(
            each.name,
            element,
            (1, *((1, 1) if each.uniform else ("height", "width")), each.channels),
        )
        for each in graph.inputs.values()
    ]
    denoised = helper.make_tensor_value_info(
        "denoised", element, (1, f"{times}height", f"{times}width", signature.output_channels)
    )
    return writer.file.finish(inputs, denoised, metadata)


class _Writer:
    def __init__(self, graph: ir.Graph, half: bool) -> None:
        wide = any(params.bits == 16 for params in graph.qparams.values())
        self.graph, self.file = graph, OnnxBuilder(WIDE_OPSET if wide else OPSET)
        self.emit = Emitter(self.file, graph, half)
        self.forms: dict[str, dict[Form, str]] = {}

    def read(self, name: str, params: ir.QParams | None, last: bool) -> str:
        """The tensor in this form, converted if it was produced in another."""
        forms, file = self.forms[name], self.file
        if (params, last) not in forms:
            produced, was_last = next(iter(forms))
            if params == produced:
                order = (0, 2, 3, 1) if last else (0, 3, 1, 2)
                forms[params, last] = file.move(
                    "Transpose", forms[params, was_last], params, perm=order
                )
            else:
                value = file.dequantize(self.read(name, produced, last), produced)
                # ONNX Runtime would quantize a float convolution that directly follows. The
                # Max does nothing, and stands between them.
                forms[params, last] = (
                    file.quantize(value, params)
                    if params
                    else file.emit("Max", value, file.number(-3e38))
                )
        return forms[params, last]

    def write(self, node: ir.Node) -> None:
        file, last = self.file, channels_last(node)
        qparams = self.graph.qparams if node.integer else {}
        params = self.graph.kernel_qparams(node)
        # ONNX Runtime's Concat can change scales; the others stay integer only if they need not.
        kept = node.form.moves and len(node.inputs) == 1
        forms = [params if kept else qparams.get(name) for name in node.inputs]
        inputs = [
            file.dequantize(self.read(name, form, last), form)
            for name, form in zip(node.inputs, forms, strict=True)
        ]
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
        self.forms[node.output] = {(params, last): value}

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
