"""A user's integer `.tflite` file with a float input and output, to time it on a GPU.

`convert --target gpu` writes such a file from the graph, but `bench` has only the bytes.
"""

from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.runtime.litert.file import TFLiteFile


def with_float_ends(data: bytes, source: object) -> bytes:
    """QUANTIZE comes first and DEQUANTIZE last. Ends with no scale are left as they are."""
    file = TFLiteFile(data, source)
    model, graph = file.model, file.graph

    def outer(inner: int, name: str, entering: bool) -> int:
        tensor = graph.tensors[inner]
        if tensor.quantization is None or tensor.quantization.scale is None:
            return inner
        graph.tensors.append(
            schema.TensorT(tensor.shape, schema.TensorType.FLOAT32, 0, tensor.name)
        )
        tensor.name = b"quantized " + (tensor.name or b"")
        added = len(graph.tensors) - 1
        taken, given = (added, inner) if entering else (inner, added)
        code = getattr(schema.BuiltinOperator, name)
        model.operatorCodes.append(schema.OperatorCodeT(code, None, 2, code))
        operator = schema.OperatorT(len(model.operatorCodes) - 1, [taken], [given])
        graph.operators.insert(0 if entering else len(graph.operators), operator)
        return added

    inputs = {int(index): outer(int(index), "QUANTIZE", entering=True) for index in graph.inputs}
    graph.inputs = list(inputs.values())
    graph.outputs = [outer(int(graph.outputs[0]), "DEQUANTIZE", entering=False)]
    for signature in model.signatureDefs or ():
        for end in signature.inputs:
            end.tensorIndex = inputs.get(end.tensorIndex, end.tensorIndex)
        signature.outputs[0].tensorIndex = graph.outputs[0]
    return file.packed()
