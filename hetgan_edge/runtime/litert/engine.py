"""Runs `.tflite` files in LiteRT, with XNNPACK."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from hetgan_edge.converters.readers.tflite.names import end_names
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.layout import image_layout
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.runtime.engine import Encoding, Engine, Operators, one_encoding
from hetgan_edge.runtime.footprint import Footprint, activations
from hetgan_edge.runtime.litert.dequantized import dequantized
from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.litert.tile import with_tile
from hetgan_edge.runtime.tiling import round_up

# The size at which a file that takes any is inspected.
OPEN_SIDE = 192

_STDERR = threading.RLock()


@contextmanager
def native_log_hidden() -> Iterator[None]:
    """LiteRT logs to the process's stderr from C++, and has no setting for it."""
    with _STDERR, open(os.devnull, "wb") as nowhere:
        saved = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


class LiteRTEngine(Engine):
    runtime = "litert"

    def __init__(self, data: bytes, source: object, threads: int) -> None:
        self.source, self._threads = source, threads
        self._shape: tuple[int, ...] = ()
        self._lock = threading.Lock()
        with blaming(source, "not a readable TFLite model"), native_log_hidden():
            self._interpreter: Any = Interpreter(model_content=data)
            self.file = TFLiteFile(data, source)
            self.card = self.file.card()
            inputs, outputs = (
                self._interpreter.get_input_details(),
                self._interpreter.get_output_details(),
            )
            named = dict(zip(end_names(self.file.model), inputs, strict=True))
            shapes = {
                name: [int(n) if n > 0 else None for n in tensor["shape_signature"]]
                for name, tensor in named.items()
            }
            self.layout = layout = image_layout(shapes, len(outputs), source)
            self._inputs = {each.name: named[each.name]["index"] for each in layout.inputs}
            *encodings, self.output = _encodings(*inputs, outputs[0])
            self.input = one_encoding(encodings, source)
            self.integer_activations = self.file.has_integer_activations()
            self.quantized = self.file.has_narrow_values()
            self.file.refuse_training_mode()
            self._in, self._out = self._inputs[layout.inputs[0].name], outputs[0]["index"]
        self.size = (None, None) if self.card and not self.card.static else layout.size
        declared = shapes[layout.inputs[0].name]
        if self.card and declared != [1, *self.card.tile_size, self.card.channels]:
            raise InputError(f"{source}: its input {declared} does not match its card")

    def _load(self, height: int, width: int, **options: Any) -> Interpreter:
        with blaming(self.source, "LiteRT cannot run it"), native_log_hidden():
            file, card = self.file, self.card
            data = (
                with_tile(file, card.tile, height, width) if card and not card.static else file.data
            )
            interpreter = Interpreter(model_content=data, num_threads=self._threads, **options)
            if not self.card and None in self.size:
                for each in self.layout.inputs:
                    shape = self.layout.shape(each, height, width)
                    interpreter.resize_tensor_input(self._inputs[each.name], shape)
            interpreter.allocate_tensors()
        return interpreter

    @contextmanager
    def _prepared(self, height: int, width: int) -> Iterator[None]:
        """The interpreter has one set of tensors, so it serves one thread at a time."""
        with self._lock:
            if self._shape != (height, width):
                self._interpreter, self._shape = None, ()  # Its memory goes before more is taken.
                self._interpreter, self._shape = self._load(height, width), (height, width)
            with blaming(self.source, "LiteRT cannot run it"):
                yield

    def footprint(self, height: int, width: int) -> Footprint:
        interpreter = self._load(
            height,
            width,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=None in self.size,
        )
        with blaming(self.source, "LiteRT cannot run it"), native_log_hidden():
            if None in self.size:  # Some shapes may be known only once the file has run.
                for index in self._inputs.values():
                    interpreter.tensor(index)().fill(0)
                interpreter.invoke()
            shapes = {x["index"]: x["shape"].tolist() for x in interpreter.get_tensor_details()}
        operators = self.file.graph.operators
        macs = sum(self.file.macs(operator, shapes) for operator in operators)
        accesses = [(operator.inputs, operator.outputs) for operator in operators]
        sizes = {x: math.prod(shapes[x]) for x in activations(self._inputs.values(), accesses)}
        return Footprint(height * width, accesses, sizes, macs)

    def dequantized(self) -> bytes:
        return dequantized(self.file.data, self.source)

    def for_probing(self) -> Engine:
        if not self.quantized:
            return self
        with blaming(self.source, "not a readable TFLite model"):
            return LiteRTEngine(self.dequantized(), self.source, self._threads)

    @cached_property
    def bytes_per_pixel(self) -> float:
        if not self.card:
            return super().bytes_per_pixel
        return self.file.largest_activation() / math.prod(self.card.tile_size)

    def run(self, tile: Pixels) -> Pixels:
        with self._prepared(*tile.shape[:2]):
            for name, values in self.layout.feed(tile).items():
                self._interpreter.set_tensor(self._inputs[name], values)
            self._interpreter.invoke()
            return self.as_image(tile, self._interpreter.get_tensor(self._out))

    def run_bytes(self, tile: Pixels, inside: tuple[slice, slice], result: Pixels) -> None:
        def view(tensor: int) -> Pixels:
            """LiteRT refuses to run while one of these is alive."""
            return self.as_image(tile, self._interpreter.tensor(tensor)()).view(np.uint8)

        with self._prepared(*tile.shape[:2]):
            np.bitwise_xor(tile, np.uint8(self.input.pixel_mask or 0), out=view(self._in))
            self._interpreter.invoke()
            self.require_shape(tile, view(self._out))
            mask = np.uint8(self.output.pixel_mask or 0)
            np.bitwise_xor(view(self._out)[inside], mask, out=result)

    def operators(self) -> Operators:
        """From a real load: what still runs outside XNNPACK's partitions."""
        side = self.card.tile if self.card else round_up(OPEN_SIDE, self.geometry.stride)
        with self._prepared(*(fixed or side for fixed in self.size)):
            nodes = self._interpreter._get_ops_details()
        # A partition is listed after the nodes that it replaced, so it wins its outputs.
        producers = {int(tensor): node for node in nodes for tensor in node["outputs"]}
        running, pending = {}, [int(self._out)]
        while pending:
            node = producers.get(pending.pop())
            if node and node["index"] not in running:
                running[node["index"]] = node["op_name"]
                pending += map(int, node["inputs"])
        fallbacks = Counter(running.values())
        partitions = fallbacks.pop("DELEGATE", 0)
        counts = Counter(self.file.name(operator) for operator in self.file.graph.operators)
        return Operators(dict(counts), dict(fallbacks), partitions)


def _encodings(*tensors: dict[str, Any]) -> list[Encoding]:
    """Integer tensors whose scale reaches far beyond 1 are taken to hold levels of 255."""
    encodings = []
    for tensor in tensors:
        dtype, (scale, zero_point) = np.dtype(tensor["dtype"]), tensor["quantization"]
        if dtype.kind == "f":
            encodings.append(Encoding(dtype))
        elif not scale:
            encodings.append(Encoding(dtype, 1 / 255, int(np.iinfo(dtype).min)))
        else:
            levels = scale * (np.iinfo(dtype).max - zero_point) > 16
            encodings.append(Encoding(dtype, scale / 255 if levels else scale, zero_point))
    return encodings
