"""A float model from any door (a name, a file or a PyTorch module) as a checked graph."""

import hashlib
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from hetgan_edge.converters.readers.keras.file import keras_as_tflite
from hetgan_edge.converters.readers.onnx.file import load_onnx, widened, with_one_output
from hetgan_edge.converters.readers.onnx.reader import AWKWARD_SIZE, PROBE_SIZE, read_onnx
from hetgan_edge.converters.readers.outputs import Pick
from hetgan_edge.converters.readers.refusals import require_small
from hetgan_edge.converters.readers.tflite.reader import read_tflite
from hetgan_edge.converters.readers.torch.module import Caller, frozen_copy
from hetgan_edge.converters.readers.torch.pt2 import load_pt2
from hetgan_edge.converters.readers.torch.weights import (
    Published,
    build_module,
)
from hetgan_edge.converters.writers.onnx.writer import write_onnx
from hetgan_edge.data.arrays import RESERVED
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.export.agreement import Original, Size, agrees, agrees_at_any_size, check, gives
from hetgan_edge.graph.geometry import holds_at_any_size, usable_size
from hetgan_edge.graph.ir import Graph, Pair
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import (
    PICKLE_SUFFIXES,
    Arguments,
    class_reference,
    has_card,
    locate,
    read_weights_card,
)
from hetgan_edge.models.weights import load_network
from hetgan_edge.quant.trainable import Trainable
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.litert.engine import LiteRTEngine, native_log_hidden
from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.ort.engine import OrtEngine
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.signature import Signature
from hetgan_edge.targets.tiles import parse_tile
from hetgan_edge.tasks.declared import AS_IT_IS, Declared
from hetgan_edge.tensors import as_batch, as_images

# Attention within windows has a mask for each, so a tile of that kind is kept small.
FIXED_SIZE = (128, 128)


@dataclass(frozen=True)
class Source:
    """`sha256` identifies the float model, so that files made from it can be matched up."""

    name: str
    graph: Graph
    declared: Declared
    sha256: str
    path: Path | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """What the user adds to a model's name. `size` is for a graph that can hold at only one."""

    weights: str | Path | None = None
    arguments: Arguments = ()
    pick: Pick | None = None
    size: Pair = FIXED_SIZE

    @classmethod
    def at(cls, tile: int | str | None, *given: Any) -> "Reading":
        return replace(cls(*given), size=FIXED_SIZE if tile is None else parse_tile(tile))


def open_source(model: str | Path | nn.Module, how: Reading | None = None) -> Source:
    how = how or Reading()
    if reference := class_reference(model):
        source = _from_module(build_module(model, how.arguments, how.weights), model, how)
        path = Path(how.weights) if how.weights else reference[0]
        declared = _on_card(path) if has_card(path) else Declared()
        name = path.stem if how.weights else source.name
        bare = f"No --weights were given, so {name} has the weights that {reference[1]} made."
        notes = (*source.notes, *[bare] * (how.weights is None))
        return replace(source, name=name, path=path, declared=declared, notes=notes)
    if how.weights is not None or how.arguments:
        raise InputError("--weights and --arg go with a class, as in net.py:Net")
    if isinstance(model, Trainable):
        raise InputError("a module from prepare_qat goes to convert; use the files that it writes")
    if isinstance(model, nn.Module):
        return _from_module(model, type(model).__name__, how)
    if isinstance(model, Mapping):
        raise InputError("a state dict does not say what the network is; load it into its module")
    if not isinstance(model, str | Path):
        raise InputError(
            f"a model must be a name, a path or a module, not a {type(model).__name__}"
        )
    return _from_path(locate(model, to_convert=True), how)


def _from_path(path: Path, how: Reading) -> Source:
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix in (".onnx", ".tflite", ".pt2"):
        # Before it is read. Other files may also hold an optimiser's state.
        require_small(path.stat().st_size // 4, path)
    match suffix:
        case ".safetensors" if has_card(path):
            graph = _from_module(load_network(path), path, how).graph
            return Source(path.stem, graph, _on_card(path), _digest(path.read_bytes()), path)
        case _ if suffix in (".safetensors", *PICKLE_SUFFIXES):
            return _published(path, how)
        case ".pt2":
            program = load_pt2(path)
            source = _from_module(program, path, how, program.layout.channels, program.layout.size)
            return replace(source, name=path.stem, path=path)
        case ".onnx":
            proto = with_one_output(load_onnx(path), how.pick, path)
            with blaming(path, "not a readable ONNX model"):
                wide = widened(proto)
            read, data = partial(read_onnx, wide, path), proto.SerializeToString()
            return _from_file(path, read, lambda: OrtEngine(wide, path, 1), data, how)
        case ".tflite":
            with blaming(path, "not a readable TFLite model"), native_log_hidden():
                Interpreter(model_content=(data := path.read_bytes()))  # It verifies the file.
                data = TFLiteFile(data, path).with_one_output(how.pick)
            engine = LiteRTEngine(data, path, threads=1)
            return _from_file(path, partial(read_tflite, data, path), lambda: engine, data, how)
        case _:
            data, image, output = keras_as_tflite(path)
            graph = _usable(read_tflite(data, path), path)
            if not gives(graph, image, output, path):
                raise InputError(f"{path}: cannot be converted exactly")
            name = path.resolve().name if path.is_dir() else path.stem
            return Source(name, graph, Declared(), _graph_digest(graph), path)


def _on_card(path: Path) -> Declared:
    card = read_weights_card(path)
    if card.layout.channels == 4:
        return Declared("raw", card.noise, AS_IT_IS, Signature.of(4).stored_as(deep=False))
    return Declared("denoise", card.noise, AS_IT_IS)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _graph_digest(graph: Graph) -> str:
    return _digest(write_onnx(graph, None, {}))


def _published(path: Path, how: Reading) -> Source:
    module = Published(path)
    source = _from_module(module, path, how, module.channels, multiple=module.multiple)
    declared = Declared("upscale" if module.enlarges else None, None, AS_IT_IS)
    return replace(source, name=path.stem, declared=declared, path=path)


def _from_file(
    path: Path, read: Callable[[Pair], Graph], load: Callable[[], Engine], data: bytes, how: Reading
) -> Source:
    """A reader's refusal says more than a runtime's, so the file is read before it is loaded."""
    graph, name = _usable(read(PROBE_SIZE), path), path.stem
    engine = load()
    graph = _at_its_sizes(graph, read, engine.run, engine.size, how, path)
    if card := engine.card:
        # Its tiler pads it, as the file does not.
        graph = replace(graph, multiple=card.stride, fill=card.fill)
        check(graph, engine.run, usable_size(graph, (64, 96)), path)
        name = name.removesuffix(f".{card.precision}")
        return Source(name, graph, Declared.of(card), card.source_sha256, path)
    notes = check(graph, engine.run, engine.size, path)
    return Source(name, graph, Declared(), _digest(data), path, notes)


def _at_its_sizes(
    graph: Graph,
    read: Callable[[Pair], Graph],
    original: Original,
    size: Size,
    how: Reading,
    source: object,
) -> Graph:
    """General tensors were traced at one size. They hold at any, or at the one asked for."""
    if graph.size in (None, size):
        return graph
    free = replace(graph, size=None)
    with suppress(InputError):
        if holds_at_any_size(free) and agrees(free, original, usable_size(free, (64, 96)), source):
            return free
    return graph if graph.size == how.size else read(how.size)


def _usable(graph: Graph, source: object) -> Graph:
    for each in () if graph.signature.takes_level else graph.signature.inputs:
        # The written files call their output and constants so.
        if each.name in RESERVED or re.fullmatch(r"denoised|c\d+", each.name):
            raise InputError(f"{source}: an input cannot be called {each.name!r}; rename it")
    return graph


def _from_module(
    module: nn.Module,
    source: object,
    how: Reading,
    channels: int | None = None,
    size: Size = (None, None),
    multiple: int = 1,
) -> Source:
    """`channels`, `size` and a `multiple` that it must be are its input's, where they are known."""
    module = frozen_copy(module, source)

    def sides(probe: Pair) -> Pair:
        return size[0] or round_up(probe[0], multiple), size[1] or round_up(probe[1], multiple)

    def read(probe: Pair) -> Graph:
        return _usable(caller.read(source, sides(probe)), source)

    def original(image: Floats) -> Floats:
        with blaming(source, "does not run on images of every size"):
            return as_images(caller(as_batch(image[None])))[0]

    caller = Caller.of(module, source, how.pick, [sides(how.size), sides(PROBE_SIZE)], channels)
    try:
        graph = read(PROBE_SIZE)
    except InputError as error:
        # A network with attention may take only squares, or only one size.
        if _runs(original, (*sides(PROBE_SIZE), caller.channels)):
            raise
        if not (graph := read(how.size)).size:
            raise error from None
    graph = _at_its_sizes(graph, read, original, size, how, source)
    if size == (None, None) and not (graph.general or agrees_at_any_size(graph, original, source)):
        # A module that pads itself to a multiple shows that only at an awkward size.
        with suppress(InputError):
            padded = read(AWKWARD_SIZE)
            graph = padded if padded.multiple > 1 else graph
    graph = replace(graph, multiple=math.lcm(graph.multiple, multiple))
    notes = check(graph, original, size, source)
    return Source(
        type(module).__name__.lower(), graph, Declared(), _graph_digest(graph), None, notes
    )


def _runs(original: Original, shape: tuple[int, int, int]) -> bool:
    with suppress(InputError):
        return original(np.zeros(shape, np.float32)) is not None
    return False
