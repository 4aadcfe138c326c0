"""A RAW model that gives twelve channels, as SID does, and the shuffle that makes them a photo."""

from functools import partial

import numpy as np

from hetgan_edge.data.noise import SensorNoise
from hetgan_edge.data.sample_photos import sample_photos
from hetgan_edge.export.agreement import run_at_any_size
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.graph.passes.fold import fold
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.tasks.comparison import CLEARLY_BETTER, Comparison
from hetgan_edge.tasks.raw import Raw
from hetgan_edge.tasks.readings import Model, patch_psnr

SHUFFLES = {"TensorFlow's": np.arange(12), "PyTorch's": np.arange(12).reshape(3, 4).T.ravel()}


def with_shuffle(graph: ir.Graph, name: str) -> tuple[ir.Graph, str]:
    """With RGB at twice the size as its output, if one order clearly fits; and a note."""
    graphs, scores = {}, {}
    for whose, order in SHUFFLES.items():
        ordered = ir.Node(ir.channel_map(np.eye(12)[order]), (graph.output,), f"{graph.output}:rgb")
        shuffled = ir.Node(DepthToSpace(2), (ordered.output,), f"{graph.output}:shuffled")
        graphs[whose] = tried = fold(graph.ending_in((*graph.nodes, ordered, shuffled)))
        model = Model(partial(run_at_any_size, tried), tried.signature)
        photos = Comparison(model, Raw(tried.signature, SensorNoise()), sample_photos())
        given, clean = photos.examples
        scores[whose] = patch_psnr(model.results(given, [PLAIN])[PLAIN], clean).mean()
    worse, better = sorted(scores, key=scores.__getitem__)
    flat = patch_psnr(np.full_like(clean, clean.mean()), clean).mean()
    if scores[better] > max(scores[worse], flat) + CLEARLY_BETTER:
        found = f"are RGB at twice the size, in {better} order. The files give that image"
        return graphs[better], f"{name}'s twelve channels {found}."
    found = "gave no photo in either usual order, so the files keep them"
    return graph, f"{name}'s twelve channels {found}."
