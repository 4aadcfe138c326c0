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


def with_size(
    model: onnx.ModelProto, size: tuple[int, int] | None, scale: int = 1
) -> onnx.ModelProto:
    """One of our own files, for images of only this size, or of any."""
    images = [end for end in model.graph.input if end.type.tensor_type.shape.dim[1].dim_value != 1]
    ends = *images, model.graph.output[0]
    given, made = size or ("height", "width"), [scale * n for n in size] if size else [None] * 2
    sides = [*[given] * len(images), made]
    shapes = {
        end.name: [1, *pair, end.type.tensor_type.shape.dim[3].dim_value]
        for end, pair in zip(ends, sides, strict=True)
    }
    return with_shapes(model, shapes)
