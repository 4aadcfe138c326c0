"""Fixing or freeing the sizes that an ONNX model declares."""

from collections.abc import Mapping, Sequence

import onnx


def with_shapes(
    model: onnx.ModelProto, shapes: Mapping[str, Sequence[int | str | None]]
) -> onnx.ModelProto:
    """A copy in which the named inputs and outputs have these shapes."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for value in (*copy.graph.input, *copy.graph.output):
        if value.name in shapes:
            element = value.type.tensor_type.elem_type
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, shapes[value.name]))
    return copy


def with_free_size(model: onnx.ModelProto) -> onnx.ModelProto:
    """One of our own files, for images of any size. A value for the whole image keeps its shape."""
    sides = {
        x.name: x.type.tensor_type.shape.dim for x in (*model.graph.input, *model.graph.output)
    }
    shapes = {name: [1, None, None, dims[3].dim_value] for name, dims in sides.items()}
    return with_shapes(model, {x: shapes[x] for x, dims in sides.items() if dims[1].dim_value != 1})
