"""A float model from any door (name, checkpoint, ONNX file, PyTorch module) as a checked graph."""

import copy
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from hetgan_edge.converters.onnx_file import load_onnx, onnx_card
from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.converters.onnx_writer import write_onnx
from hetgan_edge.converters.torch_reader import read_module
from hetgan_edge.data.noise import Noise
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.graph.ir import Graph
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.weights import load_network
from hetgan_edge.runtime.ort import OrtEngine
from hetgan_edge.runtime.tiling import round_up

# A quarter of a level: far above float rounding, far below any real difference.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Source:
    """`sha256` identifies the float model, so that files made from it can be matched up."""

    name: str
    graph: Graph
    noise: Noise | None
    sha256: str
    path: Path | None = None


def open_source(model: str | Path | nn.Module) -> Source:
    if isinstance(model, nn.Module):
        graph = _from_module(model, type(model).__name__)
        digest = hashlib.sha256(write_onnx(graph, {})).hexdigest()
        return Source(type(model).__name__.lower(), graph, None, digest)
    path = locate(model)
    if path.suffix.lower() == ".tflite":
        raise InputError(f"{path}: is already exported; start from a checkpoint or a float .onnx")
    if path.suffix.lower() == ".safetensors":
        noise, graph = read_weights_card(path).noise, _from_module(load_network(path), path)
        return Source(path.stem, graph, noise, hashlib.sha256(path.read_bytes()).hexdigest(), path)
    proto = load_onnx(path)
    graph, card = read_onnx(proto, path), onnx_card(proto, path)
    engine = OrtEngine(proto, path, threads=1)
    _check(graph, engine.run, engine.size, path)
    if card:
        name = path.stem.removesuffix(f".{card.precision}")
        return Source(name, graph, card.noise, card.source_sha256, path)
    return Source(
        path.stem, graph, None, hashlib.sha256(proto.SerializeToString()).hexdigest(), path
    )


def _from_module(module: nn.Module, source: object) -> Graph:
    with blaming(source, "cannot be copied to the CPU"):
        module = copy.deepcopy(module).to("cpu", torch.float32).eval()
    graph = read_module(module, source)

    @torch.no_grad()
    def original(image: Floats) -> Floats:
        with blaming(source, "does not run on images of every size"):
            output = module(torch.from_numpy(image).permute(2, 0, 1)[None])
            pixels: Floats = output[0].permute(1, 2, 0).numpy()
        return pixels

    _check(graph, original, (None, None), source)
    return graph


def _check(
    graph: Graph,
    original: Callable[[Floats], Floats],
    size: tuple[int | None, int | None],
    source: object,
) -> None:
    """Refuse a graph that differs from the model, at another size than the one it was read at."""
    stride = measure_geometry(graph).stride
    height, width = (
        side or round_up(default, stride) for side, default in zip(size, (64, 96), strict=True)
    )
    image = np.random.default_rng(0).random((height, width, graph.channels), np.float32)
    expected = original(image.copy())
    ours = run(graph, torch.from_numpy(image).permute(2, 0, 1)[None])[0].permute(1, 2, 0).numpy()
    if not np.isfinite(expected).all():
        raise InputError(f"{source}: gives NaN or infinite pixels")
    if not np.abs(ours - expected).max() <= TOLERANCE * max(1, np.abs(expected).max()):
        raise InputError(
            f"{source}: cannot be converted exactly; its result depends on the image's size"
        )
