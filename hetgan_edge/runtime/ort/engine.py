"""Runs `.onnx` files in ONNX Runtime, on the CPU."""

import tempfile
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from hetgan_edge.converters.readers.onnx.file import image_inputs, onnx_card
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.runtime.engine import Encoding, Engine, Operators, one_encoding
from hetgan_edge.runtime.footprint import Footprint
from hetgan_edge.runtime.ort.contents import (
    all_nodes,
    has_integer_activations,
    has_narrow_values,
    refuse_training_mode,
)
from hetgan_edge.runtime.ort.dequantized import dequantized
from hetgan_edge.runtime.ort.shapes import ShapeModel
from hetgan_edge.runtime.ort.sizes import with_free_size

FLOAT_CONVOLUTIONS = {"Conv", "FusedConv", "NhwcFusedConv", "ConvTranspose"}

# ORT_DISABLE_TELEMETRY, set when the package is imported, comes too late if the program had
# already loaded ONNX Runtime.
onnxruntime.disable_telemetry_events()
# Some of its warnings, in colour, go past a session's own level.
onnxruntime.set_default_logger_severity(3)


class OrtEngine(Engine):
    runtime = "onnxruntime"

    def __init__(self, model: onnx.ModelProto, source: object, threads: int) -> None:
        self.card = onnx_card(model, source)
        values, self.layout = image_inputs(model, source)
        self.size = self.layout.size
        if self.card and self.card.static:  # So that it gives what the TFLite file does.
            self.size = self.card.tile_size
        elif self.card and self.card.target and self.size == self.card.tile_size:
            # Only an NPU needs the size to be fixed. Our graphs hold at any.
            model, self.size = with_free_size(model), (None, None)
        self._model, self.source, self._threads = model, source, threads
        sides = (dim.dim_param for value in values for dim in value.type.tensor_type.shape.dim[1:])
        self.free_dimensions = tuple(dict.fromkeys(filter(None, sides)))
        self.input = one_encoding([_encoding(value, source) for value in values], source)
        self.output = _encoding(model.graph.output[0], source)
        self.integer_activations = self.input.dtype.kind != "f" or has_integer_activations(model)
        self.quantized = self.integer_activations or has_narrow_values(model)
        refuse_training_mode(model, source)
        self._session = self._open(model, self._options())

    def _options(self) -> onnxruntime.SessionOptions:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        # Idle threads that spin would slow whatever is timed next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return options

    def _open(
        self, model: onnx.ModelProto, options: onnxruntime.SessionOptions
    ) -> onnxruntime.InferenceSession:
        with blaming(self.source, "ONNX Runtime cannot load it"):
            return onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
            )

    @cached_property
    def _shapes(self) -> tuple[ShapeModel, onnxruntime.InferenceSession]:
        with blaming(self.source, "not a readable ONNX model"):
            shapes = ShapeModel(self._model, [each.name for each in self.layout.inputs])
        options = self._options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        # This order takes each activation's shape at once, so that its memory is soon free.
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        options.enable_cpu_mem_arena = False
        return shapes, self._open(shapes.model, options)

    def footprint(self, height: int, width: int) -> Footprint:
        shapes, session = self._shapes
        fed = self.layout.feed(np.zeros((height, width, self.channels), self.input.dtype))
        with blaming(self.source, "ONNX Runtime cannot run it"):
            return shapes.footprint(session.run(None, fed), height * width)

    def dequantized(self) -> bytes:
        return dequantized(self._model)

    def for_probing(self) -> Engine:
        """Dynamic quantization takes its scale from the whole image, which the probe must see."""
        dynamic = any(node.op_type.startswith("DynamicQuant") for node in all_nodes(self._model))
        if self.quantized and not dynamic:
            # An integer operator may have no float form here.
            with suppress(InputError), blaming(self.source, "has no float form"):
                model = onnx.load_from_string(self.dequantized())
                return OrtEngine(model, self.source, self._threads)
        return self

    def run(self, tile: Pixels) -> Pixels:
        with blaming(self.source, "ONNX Runtime cannot run it"):
            return self.as_image(tile, self._session.run(None, self.layout.feed(tile))[0])

    def operators(self) -> Operators:
        """Those of the optimised graph. Float convolutions among integers are fallbacks."""
        with tempfile.TemporaryDirectory() as folder:
            options = self._options()
            options.optimized_model_filepath = str(Path(folder, "optimised.onnx"))
            self._open(self._model, options)
            optimised = onnx.load(options.optimized_model_filepath)
        counts = Counter(node.op_type for node in optimised.graph.node)
        slow = {
            name: n
            for name, n in counts.items()
            if self.integer_activations and name in FLOAT_CONVOLUTIONS
        }
        return Operators(dict(counts), slow)


def _encoding(value: onnx.ValueInfoProto, source: object) -> Encoding:
    with blaming(source, f"{value.name!r} is not a tensor"):
        dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
    if dtype.kind == "f":
        return Encoding(dtype)
    if dtype not in (np.uint8, np.int8):
        raise InputError(f"{source}: {value.name!r} is {dtype}; expected floats or 8-bit pixels")
    return Encoding(dtype, 1 / 255, int(np.iinfo(dtype).min))
