"""One of our own `.mlpackage` files, loaded back from its saved bytes."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hetgan_edge.cards import CARD_KEY, FileCard, decode_card
from hetgan_edge.converters.coreml_tools import WEIGHTS, coremltools, members
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.layout import ImageLayout
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.outputs import write_files
from hetgan_edge.runtime.coreml.interpreter import SIZED, Interpreter
from hetgan_edge.runtime.engine import Encoding, Engine, Operators
from hetgan_edge.runtime.footprint import Footprint
from hetgan_edge.signature import Signature

NATIVE = sys.platform == "darwin"


class CoreMLEngine(Engine):
    """Loading repeats coremltools' checks of every operator's types and shapes."""

    runtime = "Core ML" if NATIVE else "MIL interpreter"
    input = output = Encoding(np.dtype(np.float32))

    def __init__(self, data: bytes, source: object) -> None:
        self.source, self._folder = source, TemporaryDirectory()
        package = Path(self._folder.name, "model.mlpackage")
        write_files({package / name: contents for name, contents in members(data).items()})
        with coremltools() as tools, blaming(source, "coremltools does not take it"):
            model = tools.models.MLModel(str(package), skip_model_load=not NATIVE)
            spec, load = model.get_spec(), tools.converters.mil.frontend.milproto.load.load
            main = load(spec, spec.specificationVersion, str(package / WEIGHTS)).functions["main"]
        self.card = card = FileCard.parse(
            decode_card(model.user_defined_metadata[CARD_KEY], source), source
        )
        self._model = model if NATIVE else Interpreter(main)
        self._counts = Counter(op.op_type for op in main.operations if op.op_type != "const")
        inputs = (card.signature or Signature.of(card.channels)).inputs
        uniform = {each.name: (1, 1, 1, each.channels) for each in inputs if each.uniform}
        # Padding a small image to the tile would only make the interpreter slow.
        free = not (NATIVE or SIZED & self._counts.keys())
        self.size = (None, None) if free else card.tile_size
        self.layout = ImageLayout(inputs, False, self.size, uniform)
        # coremltools may have changed a name into one that Swift allows.
        self._names = [each.name for each in spec.description.input]
        self.integer_activations = "quantize" in self._counts
        self.quantized = card.setting != "fp32"
        self._widest = max(
            np.prod(op.outputs[0].shape) for op in main.operations if op.op_type != "const"
        ) / np.prod(card.tile_size)

    def run(self, tile: Pixels) -> Pixels:
        feeds = dict(zip(self._names, self.layout.feed(tile).values(), strict=True))
        with blaming(self.source, f"{self.runtime} cannot run it"):
            (output,) = self._model.predict(feeds).values()
        return self.as_image(tile, output)

    @property
    def bytes_per_pixel(self) -> float:
        return 4 * float(self._widest)

    def operators(self) -> Operators:
        return Operators(dict(self._counts), {})

    def footprint(self, height: int, width: int) -> Footprint:
        raise InputError(f"{self.source}: only Xcode can profile a Core ML package")

    def dequantized(self) -> bytes:
        raise InputError(f"{self.source}: only Xcode can time a Core ML package")

    def for_probing(self) -> Engine:
        return self
