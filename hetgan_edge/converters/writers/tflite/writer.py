"""A legalised `Graph` as a `.tflite` file with a static NHWC tile."""

import math
from collections.abc import Mapping
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder
from hetgan_edge.converters.writers.tflite.operators import Emitter, version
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
    tile: ir.Pair | None,
    metadata: Mapping[str, str],
    half: bool = False,
    named: bool = False,
) -> bytes:
    """With `half`, float weights are float16. If `named`, tensors bear their layers' names."""
    assert tile, "LiteRT's fast back ends need a size"
    if (sizes := graph.sizes(tile)) is None:
        raise InputError("the model does not run on a tile of {}x{}".format(*tile))
    emit = Emitter(TFLiteBuilder(), graph, sizes, half)
    tensors = {name: emit.activation(name) for name in graph.inputs}
    for node in graph.nodes:
        emit.file.prefix = f"{' + '.join(node.layers) or node.output}#" * named
        tensors[node.output] = _write(emit, node, [tensors[name] for name in node.inputs])
    inputs = {each.name: tensors[name] for name, each in graph.inputs.items()}
    outputs = {key: tensors[name] for key, name in graph.outputs.items()}
    return emit.file.finish(inputs, outputs, metadata)


def _write(emit: Emitter, node: ir.Node, inputs: list[int]) -> int:
    """The node's operator, and then whatever of its clamp cannot be fused. Gives its output."""
    params, (low, high) = emit.graph.qparams.get(node.output), node.clamp
    kind, options = emit(node, inputs)
    if params and params.bits == 8:
        # The grid's own range does the rest.
        low, high = ir.RELU if low == 0 and params.zero_point > -128 else ir.UNCLAMPED
    # GPU back ends take no activation on a transposed convolution.
    fuses = hasattr(options, "fusedActivationFunction") and kind != "TRANSPOSE_CONV"
    if fuses and (low, high) in FUSED:
        options.fusedActivationFunction = FUSED[low, high]
        low, high = ir.UNCLAMPED
    steps: list[tuple[str, list[int], Any]] = [(kind, inputs[1:], options)] if kind else []
    if (low, high) == ir.RELU:
        steps.append(("RELU", [], None))
    else:
        for name, limit in (("MAXIMUM", low), ("MINIMUM", high)):
            if math.isfinite(limit):
                steps.append((name, [emit.number(limit, params)], None))
    current, typed = inputs[0], params or emit.graph.qparams.get(node.inputs[0])
    for name, others, options in steps:
        output = emit.activation(node.output)
        current = emit.file.operator(
            name, version(name, typed), [current, *others], output, options
        )
    return current
