"""What a RAW model's graph does not say, found by trying it: its noise, and its output's order."""

from dataclasses import replace

import numpy as np
import torch

from hetgan_edge.data.arrays import Arrays
from hetgan_edge.data.calibration import Calibration
from hetgan_edge.data.examples import baseline
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import Noise, SensorNoise
from hetgan_edge.graph import ir
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.fold import fold
from hetgan_edge.graph.geometry import usable_side
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.images.pixels import Floats
from hetgan_edge.operations.options import USUAL_SENSOR
from hetgan_edge.operations.source import Source
from hetgan_edge.runtime.convention import CLEARLY_BETTER, patch_psnr
from hetgan_edge.validation.protocols import open_images

# Two stops apart: about ISO 400 to 25600 on a phone.
SHOTS = (0.00025, 0.001, 0.004, 0.016)
PATCHES = 8
PATCH_SIDE = 48

SHUFFLES = {"TensorFlow's": np.arange(12), "PyTorch's": np.arange(12).reshape(3, 4).T.ravel()}


def with_raw_habits(
    source: Source, noise: Noise, samples: list[Sample] | None, notes: list[str]
) -> Source:
    """`source` with any shuffle that it needs and, unless `noise` was chosen, with its noise."""
    own = [sample for sample in samples or () if not isinstance(sample, Arrays)]
    photos = own or list(open_images(None).samples)
    if source.graph.signature.output_channels == 12:
        graph, order = _with_shuffle(source.graph, photos, noise)
        source = replace(source, graph=graph)
        found = (
            f"are RGB at twice the size, in {order} order. The files give that image"
            if order
            else "gave no photo in either usual order, so the files keep them"
        )
        notes.append(f"{source.name}'s twelve channels {found}.")
    if noise is USUAL_SENSOR:
        source = replace(source, noise=_best_sensor(source.graph, photos))
        notes.append(
            f"{source.name} is taken to be for linear RGGB planes. RAW that is made from photos "
            f"gets {source.noise}, the range over which it helps. Pass .npz files to use your own."
        )
    return source


def _best_sensor(graph: ir.Graph, photos: list[Sample]) -> SensorNoise:
    """The range over which the model clearly helps, or else the noise that it harms least."""

    def gain(shot: float) -> float:
        given, output, clean = _tried(graph, photos, SensorNoise(shot=(shot, shot)))
        unaided = np.stack([baseline(graph.signature, patch) for patch in given])
        return float(np.mean(patch_psnr(output, clean) - patch_psnr(unaided, clean)))

    gains = {shot: gain(shot) for shot in SHOTS}
    best = max(gains.values())
    useful = [shot for shot in SHOTS if not gains[shot] < min(best, CLEARLY_BETTER / 2)]
    return SensorNoise(shot=(useful[0], useful[-1]))


def _with_shuffle(
    graph: ir.Graph, photos: list[Sample], noise: Noise
) -> tuple[ir.Graph, str | None]:
    """Twelve channels as RGB at twice the size, and whose order that took, if one clearly fits."""
    graphs, scores = {}, {}
    for name, order in SHUFFLES.items():
        ordered = ir.Node(ir.channel_map(np.eye(12)[order]), (graph.output,), f"{graph.output}:rgb")
        shuffled = ir.Node(DepthToSpace(2), (ordered.output,), f"{graph.output}:shuffled")
        graphs[name] = fold(replace(graph, nodes=(*graph.nodes, ordered, shuffled)))
        _, output, clean = _tried(graphs[name], photos, noise)
        scores[name] = np.mean(patch_psnr(output, clean))
    worse, better = sorted(scores, key=scores.__getitem__)
    flat = np.mean(patch_psnr(np.full_like(clean, clean.mean()), clean))
    clear = scores[better] > max(scores[worse], flat) + CLEARLY_BETTER
    return (graphs[better], better) if clear else (graph, None)


def _tried(graph: ir.Graph, photos: list[Sample], noise: Noise) -> tuple[Floats, Floats, Floats]:
    """Inputs, outputs and clean outputs."""
    examples = Calibration(photos, graph.channels, noise, signature=graph.signature)
    given, clean = examples.patches(PATCHES, usable_side(graph, PATCH_SIDE), seed=0)
    output = run(graph, torch.from_numpy(given).permute(0, 3, 1, 2))
    return given, output.permute(0, 2, 3, 1).numpy(), clean
