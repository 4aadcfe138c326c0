"""A float model from any door (a name, a file or a PyTorch module) as a checked graph."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from hetgan_edge.converters.readers.keras.file import keras_as_tflite
from hetgan_edge.converters.readers.onnx.file import load_onnx, widened
from hetgan_edge.converters.readers.onnx.reader import AWKWARD_SIZE, PROBE_SIZE, read_onnx
from hetgan_edge.converters.readers.refusals import require_small
from hetgan_edge.converters.readers.tflite.reader import read_tflite
from hetgan_edge.converters.readers.torch.module import (
    arguments,
    frozen_copy,
    input_channels,
    read_module,
)
from hetgan_edge.converters.readers.torch.pt2 import load_pt2
from hetgan_edge.converters.writers.onnx.writer import write_onnx
from hetgan_edge.data.arrays import RESERVED
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.export.agreement import Size, agrees_at_any_size, check, gives
from hetgan_edge.graph.geometry import usable_side
from hetgan_edge.graph.ir import Graph, Pair
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import from_python, locate, read_weights_card
from hetgan_edge.models.weights import load_network
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.litert.engine import LiteRTEngine
from hetgan_edge.runtime.ort.engine import OrtEngine
from hetgan_edge.tasks.declared import AS_IT_IS, Declared
from hetgan_edge.tensors import as_batch, as_images


@dataclass(frozen=True)
class Source:
    """`sha256` identifies the float model, so that files made from it can be matched up."""

    name: str
    graph: Graph
    declared: Declared
    sha256: str
    path: Path | None = None
    notes: tuple[str, ...] = ()


def open_source(model: str | Path | nn.Module) -> Source:
    if not isinstance(model, str | Path | nn.Module | Mapping):
        raise InputError(
            f"a model must be a name, a path or a module, not a {type(model).__name__}"
        )
    if isinstance(model, nn.Module):
        return _from_module(model, type(model).__name__)
    if isinstance(model, Mapping):
        raise InputError(f"a state dict was given. {from_python('weights')}")
    path = locate(model, to_convert=True)
    if path.suffix.lower() in (".onnx", ".tflite", ".pt2"):
        # Before it is read. Keras's files may also hold an optimiser's state.
        require_small(path.stat().st_size // 4, path)
    match path.suffix.lower() if path.is_file() else "":
        case ".safetensors":
            declared = Declared("denoise", read_weights_card(path).noise, AS_IT_IS)
            graph = _from_module(load_network(path), path).graph
            return Source(path.stem, graph, declared, _digest(path.read_bytes()), path)
        case ".pt2":
            program = load_pt2(path)
            source = _from_module(program, path, program.layout.channels, program.layout.size)
            return replace(source, name=path.stem, path=path)
        case ".onnx":
            proto = load_onnx(path)
            with blaming(path, "not a readable ONNX model"):
                wide = widened(proto)
            graph = _usable(read_onnx(wide, path), path)
            return _from_file(path, graph, OrtEngine(wide, path, 1), proto.SerializeToString())
        case ".tflite":
            with blaming(path, "cannot read"):
                data = path.read_bytes()
            engine = LiteRTEngine(data, path, threads=1)
            return _from_file(path, _usable(read_tflite(data, path), path), engine, data)
        case _:
            data, image, output = keras_as_tflite(path)
            graph = _usable(read_tflite(data, path), path)
            if not gives(graph, image, output, path):
                raise InputError(f"{path}: cannot be converted exactly")
            name = path.resolve().name if path.is_dir() else path.stem
            return Source(name, graph, Declared(), _digest(write_onnx(graph, None, {})), path)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _from_file(path: Path, graph: Graph, engine: Engine, data: bytes) -> Source:
    name = path.stem
    if card := engine.card:
        # Its tiler pads it, as the file does not.
        graph = replace(graph, multiple=card.stride, fill=card.fill)
        check(graph, engine.run, (usable_side(graph, 64), usable_side(graph, 96)), path)
        name = name.removesuffix(f".{card.precision}")
        return Source(name, graph, Declared.of(card), card.source_sha256, path)
    notes = check(graph, engine.run, engine.size, path)
    return Source(name, graph, Declared(), _digest(data), path, notes)


def _usable(graph: Graph, source: object) -> Graph:
    for each in () if graph.signature.takes_level else graph.signature.inputs:
        # The written files call their output and constants so.
        if each.name in RESERVED or re.fullmatch(r"denoised|c\d+", each.name):
            raise InputError(f"{source}: an input cannot be called {each.name!r}; rename it")
    return graph


def _from_module(
    module: nn.Module, source: object, channels: int | None = None, size: Size = (None, None)
) -> Source:
    """`channels` and `size` are those of its input, where they are known."""
    module = frozen_copy(module, source)

    def read(probe: Pair) -> Graph:
        sides = size[0] or probe[0], size[1] or probe[1]
        with blaming(source, "cannot be called with an image, or with an image and a sigma"):
            stacked = channels or input_channels(module)
        return _usable(read_module(module, source, stacked, sides), source)

    @torch.no_grad()
    def original(image: Floats) -> Floats:
        with blaming(source, "does not run on images of every size"):
            return as_images(module(*arguments(module, as_batch(image[None]))))[0]

    graph = read(PROBE_SIZE)
    if size == (None, None) and not agrees_at_any_size(graph, original, source):
        # A module that pads itself to a multiple shows that only at an awkward size.
        with suppress(InputError):
            padded = read(AWKWARD_SIZE)
            graph = padded if padded.multiple > 1 else graph
    notes, digest = check(graph, original, size, source), _digest(write_onnx(graph, None, {}))
    return Source(type(module).__name__.lower(), graph, Declared(), digest, None, notes)
