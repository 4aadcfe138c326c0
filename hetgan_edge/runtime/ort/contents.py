"""What an ONNX file holds, whatever its operators: narrow numbers, and the marks of training."""

from collections.abc import Iterator
from typing import Any

import onnx
from onnx import TensorProto, numpy_helper

from hetgan_edge.runtime.engine import training_mode

WIDE_TYPES = {
    getattr(TensorProto, name)
    for name in "BOOL COMPLEX64 COMPLEX128 DOUBLE FLOAT INT32 INT64 STRING UINT32 UINT64".split()
}
HALF_TYPES = {TensorProto.FLOAT16, TensorProto.BFLOAT16}


def graphs(model: onnx.ModelProto) -> list[onnx.GraphProto]:
    """The main graph, and those within its nodes and the model's functions."""
    return [model.graph, *(graph for node in all_nodes(model) for graph in subgraphs(node))]


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def with_inner(nodes: Any) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from with_inner(graph.node)


def all_nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    for holder in (model.graph, *model.functions):
        yield from with_inner(holder.node)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    """Without those that a function takes from its caller."""
    own = (each for each in node.attribute if not each.ref_attr_name)
    return {each.name: onnx.helper.get_attribute_value(each) for each in own}


def stored(model: onnx.ModelProto) -> dict[str, TensorProto]:
    """The tensors whose values are in the file, by name."""
    found = {tensor.name: tensor for graph in graphs(model) for tensor in graph.initializer}
    for node in all_nodes(model):
        if node.op_type == "Constant" and "value" in (options := attributes(node)):
            found[node.output[0]] = options["value"]
    return found


def has_integer_activations(model: onnx.ModelProto) -> bool:
    constants = stored(model)
    return any(
        node.op_type.endswith("QuantizeLinear") and node.input[0] not in constants
        for node in all_nodes(model)
    )


def has_narrow_values(model: onnx.ModelProto) -> bool:
    """Whether any weight or activation is narrower than float32."""
    types = [tensor.data_type for tensor in stored(model).values()]
    types += [value.type.tensor_type.elem_type for value in model.graph.input]
    return not WIDE_TYPES.issuperset(types) or any(
        node.op_type.endswith("QuantizeLinear")
        or (node.op_type == "Cast" and attributes(node).get("to") in HALF_TYPES)
        for node in all_nodes(model)
    )


def refuse_training_mode(model: onnx.ModelProto, source: object) -> None:
    """Such a file uses each tile's statistics, or drops values at random."""
    constants, over_batch = stored(model), 0

    def constant(node: onnx.NodeProto, index: int, absent: Any, computed: Any) -> Any:
        name = node.input[index] if index < len(node.input) else ""
        if name in constants:
            return numpy_helper.to_array(constants[name]).tolist()
        return computed if name else absent

    for node in all_nodes(model):
        kind, options = node.op_type, attributes(node)
        if kind == "ReduceMean":
            over_batch += constant(node, 1, options.get("axes"), None) in ([0, 2, 3], [0, 1, 2])
        # Batch normalisation that is spelled out takes a mean and a variance.
        if over_batch > 1:
            raise training_mode(source, "batch normalisation")
        if (
            (
                kind == "BatchNormalization"
                and (options.get("training_mode") or any(node.output[1:]))
            )
            or (
                kind == "Dropout" and constant(node, 2, False, True) and constant(node, 1, 0.5, 0.5)
            )
            or kind.startswith(("Random", "Bernoulli", "Multinomial"))
        ):
            raise training_mode(source, kind)
