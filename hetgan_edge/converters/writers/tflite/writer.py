"""A `Graph` as a `.tflite` file with a static NHWC tile."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder
from hetgan_edge.converters.writers.tflite.operators import Emitter, has_int16_kernel, version
from hetgan_edge.errors import InputError
from hetgan_edge.graph import ir

Activation = schema.ActivationFunctionType
FUSED = {
    ir.RELU: Activation.RELU,
    (0.0, 6.0): Activation.RELU6,
    (-1.0, 1.0): Activation.RELU_N1_TO_1,
}


def write_tflite(
    graph: ir.Graph,
    tile: tuple[int, int],
    metadata: Mapping[str, str],
    half: bool = False,
    named: bool = False,
) -> bytes:
    """With `half`, float weights are float16. If `named`, tensors bear their layers' names."""
    writer = _Writer(graph, tile, half)
    edge = ir.PIXEL_QPARAMS if graph.integer else None
    inputs = {each.name: writer.define(name, edge) for name, each in graph.inputs.items()}
    for node in graph.nodes:
        writer.file.prefix = f"{' + '.join(node.layers) or node.output}#" * named
        if node.output not in graph.inputs:
            writer.write(node)
    return writer.file.finish(inputs, writer.read(graph.output, edge), metadata)


class _Writer:
    """A tensor's form is its grid, or None for float."""

    def __init__(self, graph: ir.Graph, tile: tuple[int, int], half: bool) -> None:
        if (sizes := graph.sizes(tile)) is None:
            raise InputError("the model does not run on a tile of {}x{}".format(*tile))
        self.graph, self.file = graph, TFLiteBuilder()
        self.emit = Emitter(self.file, graph, sizes, half)
        self._forms: dict[str, dict[ir.QParams | None, int]] = {}

    def define(self, name: str, params: ir.QParams | None) -> int:
        self._forms[name] = {params: self.emit.activation(self.emit.shape(name), params)}
        return self._forms[name][params]

    def read(self, name: str, params: ir.QParams | None) -> int:
        """The tensor in this form, converted if it was produced in another."""
        forms = self._forms[name]
        if params not in forms:
            form, produced = next(iter(forms.items()))
            forms[params] = converted = self.emit.activation(self.emit.shape(name), params)
            if form and params and params.bits == 8:
                # XNNPACK's own requantization has an 8-bit multiplier, which shifts colours.
                ones = np.ones(self.graph.shapes[name].channels, np.float32)
                copy = self.emit.parameters(replace(ir.channel_map(ones), weight_scale=ones), form)
                options = schema.DepthwiseConv2DOptionsT(schema.Padding.SAME, 1, 1, 1)
                self.file.operator("DEPTHWISE_CONV_2D", 3, [produced, *copy], converted, options)
            elif params:
                self.file.operator("QUANTIZE", 2, [produced], converted)
            else:
                self.file.operator(
                    "DEQUANTIZE", 3 if form and form.bits == 16 else 2, [produced], converted
                )
        return forms[params]

    def write(self, node: ir.Node) -> None:
        params = self.graph.kernel_qparams(node)
        if params and params.bits == 16 and not has_int16_kernel(node.op):
            params = None
        qparams = self.graph.qparams if params else {}
        forms = [params if node.form.moves else qparams.get(name) for name in node.inputs]
        inputs = [self.read(name, form) for name, form in zip(node.inputs, forms, strict=True)]
        kind, options = self.emit(node, inputs, forms[0])
        # GPU back ends take no activation on a transposed convolution.
        fuses = hasattr(options, "fusedActivationFunction") and kind != "TRANSPOSE_CONV"
        low, high = node.clamp
        if params and params.bits == 8:
            # The grid's own range does the rest.
            low, high = ir.RELU if low == 0 and params.zero_point > -128 else ir.UNCLAMPED
        if fuses and (low, high) in FUSED:
            options.fusedActivationFunction = FUSED[low, high]
            low, high = ir.UNCLAMPED
        steps: list[tuple[str, list[int], Any]] = [(kind, inputs[1:], options)] if kind else []
        if (low, high) == ir.RELU:
            steps.append(("RELU", [], None))
        else:
            for name, limit in (("MAXIMUM", low), ("MINIMUM", high)):
                if math.isfinite(limit):
                    steps.append((name, [self.emit.number(limit, params)], None))
        if not steps:
            self._forms[node.output] = {None: inputs[0]}
        current = inputs[0]
        for name, others, options in steps:
            output = self.define(node.output, params)
            current = self.file.operator(
                name, version(name, params), [current, *others], output, options
            )
