"""One scale for each residual stream and all that is added to it, so that its sums do not round.

Requires qparams and float weights.
"""

from dataclasses import replace

from hetgan_edge.graph import ir
from hetgan_edge.quant.ranges import SUMS, bounded, qparams_for, qparams_owners, with_qparams


def with_exact_sums(graph: ir.Graph, fixed: dict[str, ir.QParams]) -> ir.Graph | None:
    """Each stream takes the widest of its scales. None if no grid would change."""
    owners = qparams_owners(graph, fixed)
    streams = {owner: {owner} for owner in owners.values()}
    for node in graph.nodes:
        ends = {owners[name] for name in (node.output, *node.inputs)}
        if node.op in SUMS and node.integer and not ends & fixed.keys():
            joined = set().union(*(streams[owner] for owner in ends))
            streams |= dict.fromkeys(joined, joined)
    qparams = {
        owner: _rescaled(graph, owner, max(graph.qparams[name].scale for name in stream))
        for owner, stream in streams.items()
    }
    changed = any(params != graph.qparams[owner] for owner, params in qparams.items())
    return with_qparams(graph, qparams, owners, set(fixed)) if changed else None


def _rescaled(graph: ir.Graph, name: str, scale: float) -> ir.QParams:
    """The grid stays as it is if it stands for a clamp that the wider one would overstep."""
    params, node = graph.qparams[name], graph.producers.get(name)
    if node is None or scale == params.scale:
        return params
    if not bounded(node):
        return replace(params, scale=scale)
    (low, high), width = node.clamp, 255 * scale
    if width > (high - low) * 1.0001:
        return params
    start = max(min(params.limits[0] * scale / params.scale, high - width), low)
    return replace(qparams_for(start, start + width), scale=scale)
