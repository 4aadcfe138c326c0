"""One scale for each residual stream and all that is added to it, so that its sums do not round.

Requires grids and float weights.
"""

from dataclasses import replace

from hetgan_edge.graph import ir
from hetgan_edge.quant.ranges import SUMS, bounded, grid_for, grid_owners, with_grids


def with_exact_sums(graph: ir.Graph, fixed: dict[str, ir.Grid]) -> ir.Graph | None:
    """Each stream takes the widest of its scales. None if no grid would change."""
    owners = grid_owners(graph, fixed)
    streams = {owner: {owner} for owner in owners.values()}
    for node in graph.nodes:
        ends = {owners[name] for name in (node.output, *node.inputs)}
        if node.op in SUMS and node.integer and not ends & fixed.keys():
            joined = set().union(*(streams[owner] for owner in ends))
            streams |= dict.fromkeys(joined, joined)
    grids = {
        owner: _rescaled(graph, owner, max(graph.grids[name].scale for name in stream))
        for owner, stream in streams.items()
    }
    changed = any(grid != graph.grids[owner] for owner, grid in grids.items())
    return with_grids(graph, grids, owners, set(fixed)) if changed else None


def _rescaled(graph: ir.Graph, name: str, scale: float) -> ir.Grid:
    """The grid stays as it is if it stands for a clamp that the wider one would overstep."""
    grid, node = graph.grids[name], graph.producers.get(name)
    if node is None or scale == grid.scale:
        return grid
    if not bounded(node):
        return replace(grid, scale=scale)
    (low, high), width = node.clamp, 255 * scale
    if width > (high - low) * 1.0001:
        return grid
    start = max(min(grid.limits[0] * scale / grid.scale, high - width), low)
    return replace(grid_for(start, start + width), scale=scale)
