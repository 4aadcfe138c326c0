"""A float ONNX model as a `Graph`.

The model is traced at one probe size. Whatever does not depend on pixel values (weights,
shapes, sizes to pad to) is evaluated as a constant, so static and dynamic exports read alike.
"""

import math
from contextlib import suppress

import numpy as np
import onnx
from onnx import TensorProto

from hetgan_edge.converters.readers.onnx.file import image_inputs, opset
from hetgan_edge.converters.readers.onnx.trace import FLOATS, Trace
from hetgan_edge.converters.readers.refusals import already_quantized, require_small
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.geometry import holds_at_any_size
from hetgan_edge.graph.ir import Graph

# Divisible by every usual stride; unequal, so that height and width cannot be confused.
PROBE_SIZE = (192, 384)
# Divisible by none, so that a model which pads itself to a multiple shows which.
AWKWARD_SIZE = (193, 385)

OLDEST_OPSET = 11


def read_onnx(model: onnx.ModelProto, source: object) -> Graph:
    """The simplified graph of `model`. An error names `source`, and every layer at fault."""
    values, image = image_inputs(model, source)
    require_small(sum(math.prod(tensor.dims) for tensor in model.graph.initializer), source)
    if any(node.op_type.endswith("QuantizeLinear") for node in model.graph.node):
        raise already_quantized(source)
    if others := {value.type.tensor_type.elem_type for value in values}.difference(FLOATS):
        kind = "integer" if others & {TensorProto.UINT8, TensorProto.INT8} else "other"
        raise InputError(f"{source}: takes {kind} values; conversion needs a float model")

    def read(probe: tuple[int, int]) -> tuple[Graph, bool]:
        with blaming(source, "not a readable ONNX model"), np.errstate(all="ignore"):
            trace = Trace(model, image, probe)
            return trace.graph(source), trace.skipped_padding

    with blaming(source, "not a readable ONNX model"):
        if opset(model) < OLDEST_OPSET:
            model = onnx.version_converter.convert_version(model, 13)
    graph, skipped_padding = read(PROBE_SIZE)
    if skipped_padding and None in image.size:
        with suppress(InputError):
            padded, _ = read(AWKWARD_SIZE)
            if padded.multiple > 1 and holds_at_any_size(padded):
                return padded
    if not holds_at_any_size(graph):
        size = (side or probed for side, probed in zip(image.size, PROBE_SIZE, strict=True))
        raise InputError(
            "{}: its layers fit together only at {}x{}; export it at a size that its strides "
            "divide".format(source, *size)
        )
    return graph
