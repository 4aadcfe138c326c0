"""The float form of a quantized `.tflite` file, to time beside it and to probe."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.runtime.litert.file import TFLiteFile

STORED_TYPES = {
    getattr(schema.TensorType, name.upper()): name
    for name in ("int8", "uint8", "int16", "int32", "float16")
}


def dequantized(data: bytes, source: object) -> bytes:
    file = TFLiteFile(data, source)
    model, graph = file.model, file.graph
    for tensor in graph.tensors:
        params, stored = tensor.quantization, model.buffers[tensor.buffer].data
        scaled = params is not None and params.scale is not None and len(params.scale) > 0
        if not scaled and tensor.type != schema.TensorType.FLOAT16:
            continue
        if stored is not None and len(stored):
            values = (
                np.frombuffer(stored, STORED_TYPES[tensor.type])
                .astype(np.float32)
                .reshape(tensor.shape)
            )
            if scaled:
                along = [
                    -1 if axis == params.quantizedDimension else 1
                    for axis in range(max(values.ndim, 1))
                ]
                values = (values - np.reshape(params.zeroPoint, along)) * np.reshape(
                    params.scale, along
                )
            model.buffers.append(schema.BufferT(values.astype(np.float32).ravel().view(np.uint8)))
            tensor.buffer = len(model.buffers) - 1
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None

    same: dict[int, int] = {}
    kept = []
    for operator in graph.operators:
        operator.inputs = [same.get(int(index), int(index)) for index in operator.inputs]
        if file.name(operator) in ("QUANTIZE", "DEQUANTIZE"):
            same[int(operator.outputs[0])] = operator.inputs[0]
        else:
            kept.append(operator)
    graph.operators, model.signatureDefs = kept, None
    graph.outputs = [same.get(int(index), int(index)) for index in graph.outputs]
    return file.packed()
