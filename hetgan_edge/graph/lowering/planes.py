"""A noise level as a plane of the image's size, with no constant that states that size."""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.resampling import Stretch


def by_broadcasting(graph: ir.Graph) -> ir.Graph:
    """The level is added to zeros made from the image, so an app can still resize the file."""

    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        level, params = node.inputs[0], graph.qparams.get(node.output)
        spreads = isinstance(node.op, Stretch) and node.op.spacing == 1 and level in graph.inputs
        alike = graph.qparams.get(level) == graph.qparams.get(graph.image) == params
        if not (spreads and alike and graph.shapes[level].pooled):
            return node
        zeros = np.zeros([graph.shapes[name].channels for name in (level, graph.image)])
        scales = np.full(len(zeros), 1 / 128, np.float32) if params else None
        blank = new.add(
            node, replace(ir.channel_map(zeros), weight_scale=scales), params, graph.image
        )
        return replace(node, op=ir.Arithmetic("add"), inputs=(blank, level))

    return rewritten(graph, restate)
