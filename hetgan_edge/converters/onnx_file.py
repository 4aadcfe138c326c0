"""Opening a user's ONNX file."""

import math
from pathlib import Path

import onnx

from hetgan_edge.cards import CARD_KEY, FileCard, decode_card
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


def image_input(model: onnx.ModelProto, source: object) -> tuple[onnx.ValueInfoProto, ImageLayout]:
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    dims = inputs[0].type.tensor_type.shape.dim if inputs else ()
    shape = [dim.dim_value if dim.dim_value > 0 else None for dim in dims]
    layout = image_layout(len(inputs), len(model.graph.output), shape, source)
    return inputs[0], layout


def opset(model: onnx.ModelProto) -> int:
    return next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
