"""A float ONNX model as a `Graph`.

The model is traced at one probe size. Whatever does not depend on pixel values (weights,
shapes, sizes to pad to) is evaluated as a constant, so static and dynamic exports read alike.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto

from hetgan_edge.converters.readers.onnx.file import image_inputs, opset
from hetgan_edge.converters.readers.onnx.trace import FLOATS, Trace
from hetgan_edge.converters.readers.refusals import already_quantized, require_small
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.geometry import holds_at_any_size
from hetgan_edge.graph.ir import Graph, Pair

# Divisible by every usual stride; unequal, so that height and width cannot be confused.
PROBE_SIZE = (192, 384)
# Divisible by none, so that a model which pads itself to a multiple shows which.
AWKWARD_SIZE = (193, 385)

OLDEST_OPSET = 11


def read_onnx(model: onnx.ModelProto, source: object, probe: Pair = PROBE_SIZE) -> Graph:
    """The simplified graph of `model`. An error names `source`, and every layer at fault.

    A graph with general tensors holds only at the size that was traced: its own, or else `probe`.
    """
    values, image = image_inputs(model, source)
    require_small(sum(math.prod(tensor.dims) for tensor in model.graph.initializer), source)
    if any(node.op_type.endswith("QuantizeLinear") for node in model.graph.node):
        raise already_quantized(source)
    if others := {value.type.tensor_type.elem_type for value in values}.difference(FLOATS):
        kind = "integer" if others & {TensorProto.UINT8, TensorProto.INT8} else "other"
        raise InputError(f"{source}: takes {kind} values; conversion needs a float model")

    def read(size: Pair) -> tuple[Graph, bool]:
        with blaming(source, "not a readable ONNX model"), np.errstate(all="ignore"):
            trace = Trace(model, image, size)
            return trace.graph(source), trace.skipped_padding

    with blaming(source, "not a readable ONNX model"):
        if opset(model) < OLDEST_OPSET:
            model = onnx.version_converter.convert_version(model, 13)
    graph, skipped_padding = read(probe)
    size = image.size[0] or probe[0], image.size[1] or probe[1]
    if graph.general:
        return replace(graph, size=size)
    if skipped_padding and None in image.size:
        with suppress(InputError):
            padded, _ = read(AWKWARD_SIZE)
            if padded.multiple > 1 and holds_at_any_size(padded):
                return padded
    if not holds_at_any_size(graph):
        raise InputError(
            "{}: its layers fit together only at {}x{}; export it at a size that its strides "
            "divide".format(source, *size)
        )
    return graph
