"""A float TFLite model as a `Graph`.

Each operator is restated as ONNX nodes, so that one tracer folds constants and follows layouts
for both formats.
"""

from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools.flatbuffer_utils import opcode_to_name
from onnx import TensorProto, helper, numpy_helper

from hetgan_edge.converters.readers.onnx.reader import PROBE_SIZE, read_onnx
from hetgan_edge.converters.readers.refusals import already_quantized
from hetgan_edge.converters.readers.tflite.flatbuffer import unpack
from hetgan_edge.converters.readers.tflite.meanings import Step, restate
from hetgan_edge.converters.readers.tflite.names import end_names
from hetgan_edge.errors import blaming
from hetgan_edge.graph.ir import Graph, Pair

OPSET = 20

STORED_TYPES = {
    getattr(schema.TensorType, name.upper()): name
    for name in ("float32", "float16", "int32", "int64", "bool")
}


def read_tflite(data: bytes, source: object, probe: Pair = PROBE_SIZE) -> Graph:
    """`data` must have passed LiteRT's verifier, or come from TensorFlow's converter."""
    with blaming(source, "not a readable TFLite model"):
        model = unpack(data)
        quantized = (schema.TensorType.INT8, schema.TensorType.UINT8, schema.TensorType.INT16)
        if any(tensor.type in quantized for tensor in model.subgraphs[0].tensors):
            raise already_quantized(source)
        restated = _as_onnx(model)
    return read_onnx(restated, source, probe)


def _as_onnx(model: Any) -> onnx.ModelProto:
    graph, constants = model.subgraphs[0], {}
    for index, tensor in enumerate(graph.tensors):
        stored = model.buffers[tensor.buffer].data
        if stored is not None and len(stored):
            value = np.frombuffer(bytes(stored), STORED_TYPES[tensor.type]).reshape(_shape(tensor))
            constants[str(index)] = value.astype(np.int64) if value.dtype == np.int32 else value

    nodes: list[onnx.NodeProto] = []
    for operator in graph.operators:
        layer = (graph.tensors[operator.outputs[0]].name or b"").decode().split(";")[0]
        inputs, outputs = (
            [str(index) if index >= 0 else "" for index in indices]
            for indices in (operator.inputs, operator.outputs)
        )
        shapes = [_shape(graph.tensors[index]) for index in operator.inputs]
        step = Step(layer, inputs, shapes, operator.builtinOptions, constants, nodes)
        custom = (model.operatorCodes[operator.opcodeIndex].customCode or b"").decode()
        restate(custom or opcode_to_name(model, operator.opcodeIndex) or "UNKNOWN", step, outputs)

    ends = [
        [
            helper.make_tensor_value_info(str(i), TensorProto.FLOAT, _sides(graph.tensors[i]))
            for i in end
        ]
        for end in (graph.inputs, graph.outputs)
    ]
    if len(graph.inputs) > 1:
        for value, name in zip(ends[0], end_names(model), strict=True):
            nodes.insert(0, helper.make_node("Identity", [name], [value.name]))
            value.name = name
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    restated = helper.make_graph(nodes, "restated", ends[0], ends[1], initializers)
    return helper.make_model(restated, opset_imports=[helper.make_opsetid("", OPSET)])


def _shape(tensor: Any) -> list[int]:
    return [] if tensor.shape is None else tensor.shape.tolist()


def _sides(tensor: Any) -> list[int | None]:
    declared = _shape(tensor) if tensor.shapeSignature is None else tensor.shapeSignature.tolist()
    return [side if side > 0 else None for side in declared]
