"""A float ONNX model as a `Graph`.

The model is traced at one probe size. Whatever does not depend on pixel values (weights,
shapes, sizes to pad to) is evaluated as a constant, so static and dynamic exports read alike.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from hetgan_edge.converters import onnx_pointwise as pointwise
from hetgan_edge.converters import onnx_windows as windows
from hetgan_edge.converters.onnx_file import image_input
from hetgan_edge.converters.onnx_values import Builder, Image, UnsupportedError, Value, require
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph import ir
from hetgan_edge.graph.fold import fold

Reader = Callable[[Builder, list[Value | None], windows.Attributes], Image]

POINTWISE: dict[str, Reader] = {
    **{name: partial(pointwise.arithmetic, name.lower()) for name in ("Add", "Sub", "Mul", "Div")},
    "Neg": pointwise.negate,
    "Relu": pointwise.relu,
    "Clip": pointwise.clip,
    "Min": partial(pointwise.bound, True),
    "Max": partial(pointwise.bound, False),
    "LeakyRelu": pointwise.leaky_relu,
    "PRelu": pointwise.prelu,
    "Sigmoid": pointwise.sigmoid,
    "Concat": pointwise.concat,
}
READERS: dict[str, Reader] = POINTWISE | {
    "BatchNormalization": pointwise.batch_norm,
    "Conv": windows.convolution,
    "ConvTranspose": windows.transposed,
    "MaxPool": windows.max_pool,
    "AveragePool": windows.average_pool,
    "Resize": windows.resize,
    "Pad": windows.pad,
    "DepthToSpace": windows.depth_to_space,
    "SpaceToDepth": windows.space_to_depth,
}
VIEWS = {"Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice"}
COPIES = {"Identity", "Dropout", "Cast", "CastLike"}
RETYPES = {"QuantizeLinear", "DequantizeLinear", "Cast"}
# Operators that are evaluated on constants. None of them loops.
FOLDABLE = {
    *(POINTWISE.keys() | VIEWS | COPIES),
    *"Constant ConstantOfShape Expand Gather Shape Size Range Tile Flatten Split".split(),
    *"Sqrt Reciprocal Pow Exp Abs Mod Floor Ceil Equal Less Greater Not Where Pad".split(),
    *"MatMul Gemm ReduceL2 ReduceSum ReduceMean ReduceProd".split(),
}

# Divisible by every usual stride; unequal, so that height and width cannot be confused.
PROBE_SIZE = (192, 384)
OLDEST_OPSET = 11


def read_onnx(model: onnx.ModelProto, source: object, only_geometry: bool = False) -> ir.Graph:
    """The folded graph of `model`. Errors name `source`, and the node at fault.

    `only_geometry` also reads quantized models, by skipping what changes a value's type. The
    graph then has the right structure but not the right function.
    """
    value, image = image_input(model, source)
    if (element := value.type.tensor_type.elem_type) != TensorProto.FLOAT and not only_geometry:
        kind = "integer" if element in (TensorProto.UINT8, TensorProto.INT8) else "other"
        raise InputError(f"{source}: takes {kind} values; conversion needs a float32 model")
    height, width = (size or probe for size, probe in zip(image.size, PROBE_SIZE, strict=True))
    builder = Builder(image.channels, (height, width))
    with blaming(source, "not a readable ONNX model"), np.errstate(all="ignore"):
        opset = next(
            entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")
        )
        if opset < OLDEST_OPSET:
            model, opset = onnx.version_converter.convert_version(model, 13), 13
        values: dict[str, Value] = {
            t.name: numpy_helper.to_array(t) for t in model.graph.initializer
        }
        values[value.name] = builder.input if image.channels_first else _to_nhwc(builder.input)
        for node in model.graph.node:
            name = node.name or node.output[0]
            builder.label = "".join(filter(str.isprintable, name))
            if only_geometry and node.op_type in RETYPES:
                values[node.output[0]] = _retyped(node, values)
                continue
            try:
                results = _read_node(
                    builder, node, [values[n] if n else None for n in node.input], opset
                )
            except UnsupportedError as error:
                raise InputError(f"{source}: {node.op_type} (node {name!r}): {error}") from error
            values.update(zip(node.output, results, strict=False))
        try:
            return _finish(builder, values[model.graph.output[0].name])
        except UnsupportedError as error:
            raise InputError(f"{source}: not an image-to-image model: {error}") from error


def _retyped(node: onnx.NodeProto, values: dict[str, Value]) -> Value:
    """The node's input. Quantized weights are brought near their size, so nothing overflows."""
    value = values[node.input[0]]
    if isinstance(value, Image) or node.op_type != "DequantizeLinear":
        return value
    return np.asarray(value * np.mean(np.asarray(values[node.input[1]])))


def _finish(builder: Builder, output: Value) -> ir.Graph:
    require(isinstance(output, Image), "its output does not depend on its input")
    assert isinstance(output, Image)
    channels = builder.input.nchw[1]
    if output.shape[1] != channels and len(output.shape) == 4:
        output = _from_nhwc(output)
    output = builder.plain(output)
    require(output.nchw == builder.input.nchw, "its output is not the shape of its input")
    names = [node.output for node in builder.nodes]
    require(output.tensor in names, "it returns its input")
    nodes = builder.nodes[: names.index(output.tensor) + 1]
    return fold(ir.Graph(channels, builder.input.tensor, tuple(nodes)))


def _to_nhwc(image: Image) -> Image:
    return image.viewed(image.positions().transpose(0, 2, 3, 1))


def _from_nhwc(image: Image) -> Image:
    return image.viewed(image.positions().transpose(0, 3, 1, 2))


def _read_node(
    builder: Builder, node: onnx.NodeProto, inputs: list[Value | None], opset: int
) -> list[Value]:
    kind = node.op_type
    require(node.domain in ("", "ai.onnx"), "this operator is not supported")
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    images = [value for value in inputs if isinstance(value, Image)]
    if kind in ("Shape", "Size") or (kind == "CastLike" and not isinstance(inputs[0], Image)):
        zero = np.float32(0)
        blanks = [np.broadcast_to(zero, v.shape) if isinstance(v, Image) else v for v in inputs]
        return _evaluate(node, blanks, opset)
    if not images:
        require(kind in FOLDABLE, "this operator is not supported")
        return _evaluate(node, inputs, opset)
    if kind in COPIES:
        require(
            attributes.get("to", TensorProto.FLOAT) == TensorProto.FLOAT, "it must keep float32"
        )
        return [images[0]]
    if kind in VIEWS:
        image = windows.first_image(inputs)
        rest = [windows.constant(inputs, index) for index in range(1, len(inputs))]
        (view,) = _evaluate(node, [image.positions(), *rest], opset)
        require(view.size == math.prod(image.nchw), "it must keep every pixel and channel")
        return [image.viewed(view)]
    require(kind in READERS, "this operator is not supported")
    if kind in POINTWISE and all(image.channels_last for image in images):
        if kind == "Concat":
            attributes["axis"] = (0, 2, 3, 1)[attributes["axis"]]
        moved = [_channels_first(value, kind) for value in inputs]
        return [_to_nhwc(READERS[kind](builder, moved, attributes))]
    return [READERS[kind](builder, inputs, attributes)]


def _channels_first(value: Value | None, kind: str) -> Value | None:
    if isinstance(value, Image):
        return replace(value, view=None)
    if value is None or kind == "Clip":
        return value
    return value.reshape((1,) * (4 - value.ndim) + value.shape).transpose(0, 3, 1, 2)


def _evaluate(node: onnx.NodeProto, inputs: list[Any], opset: int) -> list[Any]:
    """Run `node` on constants, once shape inference has shown its result to be of a sane size."""
    feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
        for name, v in feeds.items()
    }
    small = {name: numpy_helper.from_array(v, name) for name, v in feeds.items() if v.size <= 64}
    schema = onnx.defs.get_schema(node.op_type, opset)
    for result in onnx.shape_inference.infer_node_outputs(schema, node, types, small).values():
        size = math.prod(dim.dim_value or 1 for dim in result.tensor_type.shape.dim)
        require(size <= ir.MOST_VALUES, f"its result would hold {size} values")
    results = ReferenceEvaluator(node, opsets={"": opset}).run(None, feeds)
    return [np.asarray(result) for result in results]
