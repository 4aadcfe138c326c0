"""From the graph that a reader traced at one size to the one that every later step takes."""

from collections.abc import Callable
from functools import partial

from hetgan_edge.graph.ir import Graph, Pair
from hetgan_edge.graph.passes import borders
from hetgan_edge.graph.passes.branches import merge_branches
from hetgan_edge.graph.passes.fold import fold
from hetgan_edge.graph.passes.residual_scale import cancel_residual_scale
from hetgan_edge.graph.passes.splits import distribute_splits


def simplify(graph: Graph, size: Pair) -> Graph:
    """`graph` must hold at `size`."""
    graph = borders.hoist_outer_padding(graph.pruned(), size)
    size = size[0] + -size[0] % graph.multiple, size[1] + -size[1] % graph.multiple
    passes: list[Callable[[Graph], Graph]] = [
        borders.merge_borders,
        partial(borders.settle_windows, size=size),
        borders.centre_transposed,
        distribute_splits,
        fold,
        cancel_residual_scale,
        fold,
        merge_branches,
        partial(borders.settle_windows, size=size),
    ]
    for each in passes:
        graph = each(graph)
    return graph
