"""Opening a user's ONNX file."""

import copy
import math
from pathlib import Path

import onnx

from hetgan_edge.cards import CARD_KEY, FileCard, decode_card
from hetgan_edge.converters.readers.outputs import Pick, chosen
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.ir import MOST_VALUES
from hetgan_edge.graph.layout import ImageLayout, image_layout


def load_onnx(path: Path) -> onnx.ModelProto:
    """The checked model. ONNX itself refuses external data outside the file's folder."""
    with blaming(path, "not a readable ONNX model"):
        model = onnx.load(path, format="protobuf", load_external_data=False)
        for tensor in model.graph.initializer:
            if math.prod(tensor.dims) > MOST_VALUES:
                raise InputError(f"{path}: holds a tensor of absurd size {list(tensor.dims)}")
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
        onnx.checker.check_model(model)
    return model


def onnx_card(model: onnx.ModelProto, source: object) -> FileCard | None:
    for entry in model.metadata_props:
        if entry.key == CARD_KEY:
            return FileCard.parse(decode_card(entry.value, source), source)
    return None


def image_inputs(
    model: onnx.ModelProto, source: object
) -> tuple[list[onnx.ValueInfoProto], ImageLayout]:
    """The inputs, in the order of their layout."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = {value.name: value for value in model.graph.input if value.name not in constants}
    shapes = {name: _declared(value) for name, value in inputs.items()}
    layout = image_layout(shapes, len(model.graph.output), source)
    return [inputs[each.name] for each in layout.inputs], layout


def with_one_output(model: onnx.ModelProto, pick: Pick | None, source: object) -> onnx.ModelProto:
    """`model` itself, changed."""
    outputs = model.graph.output
    place = chosen({value.name: _declared(value) for value in outputs}, pick, source)
    del outputs[place + 1 :], outputs[:place]
    return model


def _declared(value: onnx.ValueInfoProto) -> list[int | None]:
    return [
        dim.dim_value if dim.dim_value > 0 else None for dim in value.type.tensor_type.shape.dim
    ]


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that holds and computes as float32 whatever `model` does as float16."""
    wide = copy.deepcopy(model)
    half, single, graph = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, wide.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == half:
            values = onnx.numpy_helper.to_array(tensor).astype("float32")
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == half:
            attribute.i = single
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == half:
            value.type.tensor_type.elem_type = single
    return wide


def opset(model: onnx.ModelProto) -> int:
    return next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
