"""A float model from any door (name, checkpoint, ONNX file, PyTorch module) as a checked graph."""

import copy
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from hetgan_edge.converters.onnx_file import load_onnx, onnx_card
from hetgan_edge.converters.onnx_reader import AWKWARD_SIZE, read_onnx
from hetgan_edge.converters.onnx_writer import write_onnx
from hetgan_edge.converters.torch_reader import read_module
from hetgan_edge.data.noise import Noise
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.graph.ir import Graph
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.weights import load_network
from hetgan_edge.operations.agreement import agrees_at_any_size, check
from hetgan_edge.runtime.ort import OrtEngine


@dataclass(frozen=True)
class Source:
    """`sha256` identifies the float model, so that files made from it can be matched up."""

    name: str
    graph: Graph
    noise: Noise | None
    sha256: str
    path: Path | None = None
    notes: tuple[str, ...] = ()


def open_source(model: str | Path | nn.Module) -> Source:
    if isinstance(model, nn.Module):
        graph, notes = _from_module(model, type(model).__name__)
        digest = hashlib.sha256(write_onnx(graph, {})).hexdigest()
        return Source(type(model).__name__.lower(), graph, None, digest, None, notes)
    path = locate(model)
    if path.suffix.lower() == ".tflite":
        raise InputError(f"{path}: is already exported; start from a checkpoint or a float .onnx")
    if path.suffix.lower() == ".safetensors":
        noise, (graph, _) = read_weights_card(path).noise, _from_module(load_network(path), path)
        return Source(path.stem, graph, noise, hashlib.sha256(path.read_bytes()).hexdigest(), path)
    proto = load_onnx(path)
    graph, card = _usable(read_onnx(proto, path), path), onnx_card(proto, path)
    engine = OrtEngine(proto, path, threads=1)
    notes = tuple(check(graph, engine.run, engine.size, path))
    if card:
        name = path.stem.removesuffix(f".{card.precision}")
        return Source(name, graph, card.noise, card.source_sha256, path)
    digest = hashlib.sha256(proto.SerializeToString()).hexdigest()
    return Source(path.stem, graph, None, digest, path, notes)


def _usable(graph: Graph, source: object) -> Graph:
    if graph.size:
        raise InputError(
            "{}: its layers fit together only at {}x{}; export it at a size that its strides "
            "divide".format(source, *graph.size)
        )
    if not (signature := graph.signature).photo_to_photo:
        raise InputError(
            f"{source}: turns {signature.channels} channels into {signature.output_channels} at "
            f"{signature.scale} times the size; only a model that keeps both can be converted"
        )
    if measure_geometry(graph).global_reach or graph.multiple > 1:
        raise InputError(f"{source}: pools or pads the whole image, so it cannot be tiled exactly")
    return graph


def _from_module(module: nn.Module, source: object) -> tuple[Graph, tuple[str, ...]]:
    with blaming(source, "cannot be copied to the CPU"):
        module = copy.deepcopy(module).to("cpu", torch.float32).eval()

    @torch.no_grad()
    def original(image: Floats) -> Floats:
        with blaming(source, "does not run on images of every size"):
            output = module(torch.from_numpy(image).permute(2, 0, 1)[None])
            pixels: Floats = output[0].permute(1, 2, 0).numpy()
        return pixels

    graph = _usable(read_module(module, source), source)
    if not agrees_at_any_size(graph, original, source):
        # A module that pads itself to a multiple shows that only at an awkward size.
        with suppress(InputError):
            padded = read_module(module, source, AWKWARD_SIZE)
            graph = padded if padded.multiple > 1 and not padded.size else graph
    return _usable(graph, source), tuple(check(graph, original, (None, None), source))
