"""A deep model's float inputs, output and last sum on 16 bits, for an NPU that has no floats."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.converters.writers.tflite.operators import version
from hetgan_edge.graph import ir
from hetgan_edge.runtime.litert.file import TFLiteFile

# Noise takes an image past white, and sixteen bits over more than the widest would be few.
NARROWEST, WIDEST = 2, 16


def end_grid(graph: ir.Graph) -> ir.QParams | None:
    """One grid for all that is float, or None if more is float than a deep model's ends."""
    *body, last = (node for node in graph.nodes if node.output not in graph.inputs)
    sums = last.op in (ir.Arithmetic("add"), ir.Arithmetic("sub"))
    if not (graph.deep and all(node.integer for node in body) and (last.integer or sums)):
        return None
    ends = [*graph.inputs, *([last.output] if last.integer else last.inputs)]
    limits = [abs(n) for name in ends if name in graph.qparams for n in graph.qparams[name].limits]
    reach = 2 ** math.ceil(math.log2(max([NARROWEST, *limits])))
    return ir.QParams(reach / 2**15, 0, 16) if reach <= WIDEST else None


def with_int16_ends(data: bytes, source: object, grid: ir.QParams) -> bytes:
    """A `.tflite` file with every float tensor on `grid`."""
    file = TFLiteFile(data, source)
    tensors, operators = file.graph.tensors, file.graph.operators
    floats = {i for i, tensor in enumerate(tensors) if tensor.type == schema.TensorType.FLOAT32}
    for tensor in (tensors[index] for index in floats):
        tensor.type = schema.TensorType.INT16
        tensor.quantization = schema.QuantizationParametersT(scale=[grid.scale], zeroPoint=[0])
        buffer = file.model.buffers[tensor.buffer]
        if buffer.data is not None:
            steps = np.rint(np.frombuffer(buffer.data, np.float32) / grid.scale)
            buffer.data = steps.clip(*grid.integers).astype(np.int16).view(np.uint8)
    for index, old in enumerate(operators):
        if floats & {*old.inputs, *old.outputs}:
            name, options = file.name(old).removeprefix("DE"), old.builtinOptions
            if hasattr(options, "potScaleInt16"):
                options.potScaleInt16 = False
            newest = 2 if name == "QUANTIZE" else version(name, grid)
            operators[index] = file.operator(name, newest, old.inputs, old.outputs[0], options)
    return file.packed()
