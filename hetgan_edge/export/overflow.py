"""Keeping an export within float16, and saying what that took or why it cannot be done."""

from dataclasses import replace

from hetgan_edge.errors import InputError
from hetgan_edge.export.files import Export
from hetgan_edge.graph.float16.rescale import values_within_half, weights_within_half
from hetgan_edge.graph.float16.shifts import HEADROOM, LARGEST, Excess
from hetgan_edge.graph.ir import Graph
from hetgan_edge.progress import Progress
from hetgan_edge.quant.context import FITTED_PATCHES, PATCH_SIDE, patches_for
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets.catalogue import Target

# One overflow is followed by others in every layer that reads it.
NAMED = 3


def with_storable_weights(export: Export) -> Export:
    """If its files hold float16 weights, none is too large for that."""
    if SETTINGS[export.card.setting].weights != "float16":
        return export
    result = weights_within_half(export.graph)
    if result.left:
        raise InputError(
            f"{export.card.name}: {_described(export.graph, result.left[0])}, which would overflow "
            "float16 and cannot be rescaled; use another setting"
        )
    return replace(export, graph=result.graph)


def without_overflow(export: Export, target: Target, progress: Progress) -> Export:
    """Rescaled wherever `target` computes in float16."""
    graph = export.graph
    halved = {node.output for node in graph.nodes if target.halves(node.integer)}
    if not halved:
        return export
    progress("Checking the range of float16", 0.0)
    patches, _ = patches_for(graph, export.calibration, FITTED_PATCHES, PATCH_SIDE, seed=0)
    result = values_within_half(graph, halved, patches, export.card.tile_size)
    name = export.file_name(target.suffix)
    limit = f"float16 ends at {LARGEST:.0f}, and values must keep {HEADROOM:g} times under that"
    failures = tuple(
        f"{name}: {_described(graph, excess)}, which could overflow and cannot be rescaled "
        f"({limit})"
        for excess in result.left[:NAMED]
    )
    notes = tuple(
        f"{name} was rescaled by powers of two to fit float16, since {_described(graph, excess)}."
        for excess in sorted(result.mended, key=lambda excess: -excess.value)[:1]
    )
    export = replace(export, graph=result.graph, rescalings=notes, overflows=failures)
    return with_storable_weights(export)


def _described(graph: Graph, excess: Excess) -> str:
    node = graph.producers.get(excess.tensor)
    subject = f"layer {' + '.join(node.layers) or node.output}" if node else "the input"
    return f"{subject} has a {excess.kind} of {excess.value:.3g}"
