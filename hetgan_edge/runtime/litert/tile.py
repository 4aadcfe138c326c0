"""One of our own `.tflite` files, with another tile.

LiteRT's own resizing stops at an output size that is given as a constant. XNNPACK passes over an
operator whose stated shapes disagree, so every shape is worked out here.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from hetgan_edge.runtime.litert.file import TFLiteFile

Size = NDArray[Any]


def with_tile(file: TFLiteFile, tile: int, height: int, width: int) -> bytes:
    """`tile` is the height that the file was written for."""
    data, image = bytearray(file.data), np.array([height, width])
    model, tensors = schema.Model.GetRootAs(data), file.graph.tensors

    def stored(tensor: int) -> Size:
        return model.Buffers(tensors[tensor].buffer).DataAsNumpy().view(np.int32)

    # Only tensors that descend from an input change; a dequantized kernel does not.
    sizes = {
        int(i): image if tensors[i].shape[1] == tile else np.ones(2, int) for i in file.graph.inputs
    }
    for operator in file.graph.operators:
        if inputs := [sizes[index] for index in operator.inputs if index in sizes]:
            name, output = file.name(operator), int(operator.outputs[0])
            if name == "RESIZE_BILINEAR":
                before, after = tensors[operator.inputs[0]].shape[1], tensors[output].shape[1]
                size = inputs[0] * after // before if tile % after else image * after // tile
                stored(operator.inputs[1])[:] = sizes[output] = size
            else:
                sizes[output] = _output_size(file, operator, inputs)
            if name in ("TRANSPOSE_CONV", "RESHAPE"):
                stored(operator.inputs[1 if name == "RESHAPE" else 0])[1:3] = sizes[output]
    for index, size in sizes.items():
        model.Subgraphs(0).Tensors(index).ShapeAsNumpy()[1:3] = size
    return bytes(data)


def _output_size(file: TFLiteFile, operator: Any, inputs: list[Size]) -> Size:
    size, options = inputs[0], operator.builtinOptions
    match name := file.name(operator):
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "MAX_POOL_2D":
            if options.padding == schema.Padding.SAME:
                return -(-size // options.strideH)
            if name == "MAX_POOL_2D":
                span = np.array([options.filterHeight, options.filterWidth])
            else:
                taps = file.graph.tensors[operator.inputs[1]].shape[1:3]
                span = (taps - 1) * (options.dilationHFactor, options.dilationWFactor) + 1
            return (size - span) // options.strideH + 1
        case "TRANSPOSE_CONV":
            return size * options.strideH
        case "DEPTH_TO_SPACE":
            return size * options.blockSize
        case "SPACE_TO_DEPTH":
            return size // options.blockSize
        case "PAD" | "PADV2":
            return size + file.constant(operator.inputs[1]).reshape(4, 2)[1:3].sum(1)
        case "STRIDED_SLICE":
            starts, stops = (file.constant(index)[1:3] for index in operator.inputs[1:3])
            sides = zip(size, starts, stops, strict=True)
            return np.array([len(range(n)[start : stop or None]) for n, start, stop in sides])
        case "RESHAPE":
            ends = operator.inputs[0], operator.outputs[0]
            before, after = (file.graph.tensors[index].shape[1:3] for index in ends)
            return size * after // before
        case "CONCATENATION":
            return np.where(np.arange(1, 3) == options.axis, np.sum(inputs, axis=0), size)
        case "MEAN" | "REDUCE_MAX":
            return np.where(np.isin((1, 2), file.constant(operator.inputs[1])), 1, size)
    return np.max(inputs, axis=0)
