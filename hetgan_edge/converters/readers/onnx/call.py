"""One ONNX node's arguments, and what the node gives when they are all constants."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from hetgan_edge.converters.readers import general
from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.views import (
    NCHW,
    Axes,
    Image,
    UnsupportedError,
    require,
    to_nchw,
)
from hetgan_edge.graph.ir import MOST_VALUES


class TooLargeError(UnsupportedError):
    """A file that asks for this much memory is read no further."""


@dataclass(frozen=True)
class Call:
    """Each of `inputs` is an `Image`, a constant array, or None where it was left out."""

    builder: Builder
    inputs: list[Any]
    attributes: dict[str, Any]

    def image(self) -> Image:
        if not isinstance(self.inputs[0], Image):
            raise UnsupportedError("its first input must come from the image")
        return self.inputs[0]

    def planes(self) -> tuple[Image, Axes]:
        return self.builder.planes(self.image())

    def constant(self, index: int, default: Any = None) -> Any:
        value = self.inputs[index] if index < len(self.inputs) else None
        require(not isinstance(value, Image), f"input {index + 1} must be a constant")
        return default if value is None else value

    def number(self, index: int, default: float | None = None) -> float:
        value = np.asarray(self.constant(index, default))
        require(value.size == 1, f"input {index + 1} must be a single number")
        return float(value.item())

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)


Reader = Callable[[Call], Any]


def in_any_layout(read: Callable[[Call], Image], otherwise: Reader | None = None) -> Reader:
    """For an operator on each pixel alone: `read` gets every input, and `axis`, as in NCHW.

    `otherwise` reads it where its inputs are not images, if `read` cannot.
    """

    def reader(call: Call) -> Image:
        builder, images = call.builder, (v for v in call.inputs if isinstance(v, Image))
        lead = max(images, key=lambda v: (len(v.shape), math.prod(v.shape)))
        others = [v for v in call.inputs if v is not lead and v is not None]
        if (axes := builder.layout_of(lead)) is not None:
            with suppress(UnsupportedError):
                return replace(read(_as_nchw(call, axes)), axes=axes)
        if "axis" in call.attributes or any(isinstance(v, Image) or v.size > 1 for v in others):
            return in_general(call)
        # What treats every value alike can act on the tensor itself, however that is viewed.
        base = Image(lead.tensor, lead.nchw)
        inputs = [
            base if v is lead else v if v is None else to_nchw(v.ravel(), NCHW) for v in call.inputs
        ]
        result = read(replace(call, inputs=inputs))
        return replace(result, axes=lead.axes, view=lead.view)

    def in_general(call: Call) -> Image:
        if otherwise:
            return otherwise(call)
        return general.elementwise(
            call.builder, call.inputs, lambda x: read(replace(call, inputs=x))
        )

    return reader


def _as_nchw(call: Call, axes: Axes) -> Call:
    inputs = []
    for value in call.inputs:
        if isinstance(value, Image):
            value = call.builder.recognised(value, axes)
            require(value, "its inputs are laid out in different ways")
        elif value is not None:
            value = to_nchw(value, axes)
        inputs.append(value)
    axis = {"axis": axes[call.get("axis")]} if "axis" in call.attributes else {}
    return Call(call.builder, inputs, call.attributes | axis)


def evaluate(node: onnx.NodeProto, inputs: list[Any], opset: int) -> list[Any]:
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
        if size > MOST_VALUES:
            raise TooLargeError(f"its result would hold {size} values")
    results = ReferenceEvaluator(node, opsets={"": opset}).run(None, feeds)
    return [np.asarray(result) for result in results]
