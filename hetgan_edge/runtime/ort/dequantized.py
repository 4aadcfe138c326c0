"""The float form of a quantized `.onnx` file, to time beside it and to probe."""

from collections.abc import Sequence

import numpy as np
import onnx
import onnx.inliner
from onnx import TensorProto, numpy_helper

from hetgan_edge.runtime.ort.contents import WIDE_TYPES, graphs, stored

# The float operator, and which inputs it takes. A scale and a zero point follow each of those.
SCALED: dict[str, tuple[str, Sequence[int]]] = {
    "DequantizeLinear": ("Identity", [0]),
    "QLinearConcat": ("Concat", range(2, 3000, 3)),
    "QLinearConv": ("Conv", [0, 3, 8]),
    **{f"QLinear{kind}": (kind, [0, 3]) for kind in ("Add", "MatMul", "Mul")},
    **{
        f"QLinear{kind}": (kind, [0])
        for kind in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
    },
}
# The float operator, and how many of the first inputs it takes.
UNSCALED = {
    "QuantizeLinear": ("Identity", 1),
    "DynamicQuantizeLinear": ("Identity", 1),
    "ConvInteger": ("Conv", 2),
    "MatMulInteger": ("MatMul", 2),
}


def dequantized(original: onnx.ModelProto) -> bytes:
    model = onnx.inliner.inline_local_functions(original)
    constants = stored(model)
    for tensor in constants.values():
        if tensor.data_type not in WIDE_TYPES:
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for graph in graphs(model):
        del graph.value_info[:]
        for value in (*graph.input, *graph.output):
            if value.type.tensor_type.elem_type not in WIDE_TYPES:
                value.type.tensor_type.elem_type = TensorProto.FLOAT
        for index, node in enumerate(graph.node):
            _make_float(node, graph, constants, f"{graph.name} {index}")
    return bytes(model.SerializeToString())


def _make_float(
    node: onnx.NodeProto, graph: onnx.GraphProto, constants: dict[str, TensorProto], label: str
) -> None:
    def mean(index: int, default: float) -> float:
        name = node.input[index] if index < len(node.input) else ""
        return numpy_helper.to_array(constants[name]).mean() if name in constants else default

    def real(index: int) -> str:
        """Weights are brought near their size, since overflow and underflow change timings."""
        if (name := node.input[index]) not in constants:
            return name
        # Only a bias has no scale of its own.
        values = (numpy_helper.to_array(constants[name]) - mean(index + 2, 0)) * mean(index + 1, 0)
        graph.initializer.append(
            numpy_helper.from_array(np.array(values, "f4"), f"{label} {index}")
        )
        return f"{label} {index}"

    if node.op_type in SCALED:
        kind, indices = SCALED[node.op_type]
        inputs = [real(index) for index in indices if index < len(node.input)]
    elif node.op_type in UNSCALED:
        kind, count = UNSCALED[node.op_type]
        inputs = node.input[:count]
    else:
        for attribute in node.attribute:
            if (node.op_type, attribute.name) == ("Cast", "to") and attribute.i not in WIDE_TYPES:
                attribute.i = TensorProto.FLOAT
        return
    # What DynamicQuantizeLinear gives besides: a scale and a zero point.
    for name, value in zip(node.output[1:], (1, 0), strict=False):
        graph.initializer.append(numpy_helper.from_array(np.array(value, "f4"), name))
    known = onnx.defs.get_schema(kind).attributes
    options = [attribute for attribute in node.attribute if attribute.name in known]
    replacement = onnx.helper.make_node(kind, inputs, node.output[:1], node.name)
    replacement.attribute.extend(options)
    node.CopyFrom(replacement)
