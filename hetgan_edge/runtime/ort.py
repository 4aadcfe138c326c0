"""Runs `.onnx` files in ONNX Runtime, on the CPU."""

import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from hetgan_edge.converters.onnx_file import image_input, onnx_card
from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.geometry import Geometry, macs_per_pixel, measure_geometry
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.runtime.engine import Encoding, Operators

# For a file with no card that the reader cannot follow.
ASSUMED_GEOMETRY = Geometry(stride=32, receptive_radius=64)

FLOAT_CONVOLUTIONS = {"Conv", "FusedConv", "NhwcFusedConv", "ConvTranspose"}

# ORT_DISABLE_TELEMETRY, set when the package is imported, comes too late if the program had
# already loaded ONNX Runtime.
onnxruntime.disable_telemetry_events()


class OrtEngine:
    runtime = "onnxruntime"

    def __init__(self, model: onnx.ModelProto, source: object, threads: int) -> None:
        self._model, self._source, self._threads = model, source, threads
        self.card = onnx_card(model, source)
        value, layout = image_input(model, source)
        self.channels, self.size = layout.channels, layout.size
        sides = value.type.tensor_type.shape.dim[1:]
        self.free_dimensions = tuple(dim.dim_param for dim in sides if dim.dim_param)
        self._name, self._channels_first = value.name, layout.channels_first
        self.input, self.output = (_encoding(end, source) for end in (value, model.graph.output[0]))
        self.quantized = self.input.dtype.kind != "f" or any(
            node.op_type.endswith("QuantizeLinear") for node in model.graph.node
        )
        self.geometry = ASSUMED_GEOMETRY
        self.macs_per_pixel: int | None = None
        self.bytes_per_pixel: float | None = None
        with suppress(InputError):
            graph = read_onnx(model, source, only_geometry=True)
            self.geometry, self.macs_per_pixel = measure_geometry(graph), macs_per_pixel(graph)
            widest = max(shape.channels / shape.spacing**2 for shape in graph.shapes.values())
            self.bytes_per_pixel = widest * (1 if self.quantized else 4)
        if self.card:
            self.geometry = Geometry(self.card.stride, self.card.receptive_radius)
            self.macs_per_pixel = self.card.macs_per_pixel
        self._session = self._open()

    def _open(self, optimised: Path | None = None) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        # Idle threads that spin would slow whatever is timed next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.optimized_model_filepath = str(optimised or "")
        with blaming(self._source, "ONNX Runtime cannot load it"):
            data = self._model.SerializeToString()
            return onnxruntime.InferenceSession(
                data, options, ["CPUExecutionProvider"], enable_fallback=0
            )

    def run(self, tile: Pixels) -> Pixels:
        batch = np.ascontiguousarray(tile.transpose(2, 0, 1) if self._channels_first else tile)[
            None
        ]
        with blaming(self._source, "ONNX Runtime cannot run it"):
            output: Pixels = self._session.run(None, {self._name: batch})[0]
        if output.shape != batch.shape:
            raise InputError(
                f"{self._source}: turns {batch.shape} into {output.shape}, not an image"
            )
        return output[0].transpose(1, 2, 0) if self._channels_first else output[0]

    def operators(self) -> Operators:
        """Those of the optimised graph. In a quantized file, float convolutions are fallbacks."""
        with tempfile.TemporaryDirectory() as folder:
            self._open(Path(folder, "optimised.onnx"))
            optimised = onnx.load(Path(folder, "optimised.onnx"))
        counts = Counter(node.op_type for node in optimised.graph.node)
        slow = {
            name: n for name, n in counts.items() if self.quantized and name in FLOAT_CONVOLUTIONS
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
