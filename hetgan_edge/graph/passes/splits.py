"""A float pass that turns a convolution whose channels are split into one for each part.

No work is added, the split itself is gone, and each part gets an int8 range of its own.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Activation, Clip, LeakyRelu
from hetgan_edge.graph.ops.rules import Ids


def distribute_splits(graph: ir.Graph) -> ir.Graph:
    while (moved := _move_one(graph)) is not None:
        graph = moved
    return graph


def _taken(op: ir.Op) -> Ids | None:
    """The channels that `op` picks, if it only picks some."""
    if not (isinstance(op, ir.Conv) and op.per_pixel) or op.depthwise or op.bias.any():
        return None
    matrix = op.weight[:, :, 0, 0]
    if len(matrix) >= matrix.shape[1] or np.count_nonzero(matrix) != len(matrix):
        return None
    return matrix.argmax(1) if (matrix.max(1) == 1).all() else None


def _move_one(graph: ir.Graph) -> ir.Graph | None:
    """Move the picks that are a node's only readers to before it, or into it."""
    for node in reversed(graph.nodes):
        if not isinstance(node.op, ir.Conv | Clip | LeakyRelu | Activation):
            continue
        readers = graph.consumers[node.output]
        picks = {r.output: rows for r in readers if (rows := _taken(r.op)) is not None}
        channels = graph.shapes[node.output].channels
        if readers and len(picks) == len(readers) and sum(map(len, picks.values())) <= channels:
            nodes: list[ir.Node] = []
            for other in graph.nodes:
                if other.output in picks:
                    nodes += _part(node, other, picks[other.output])
                elif other is not node:
                    nodes.append(other)
            return replace(graph, nodes=tuple(nodes))
    return None


def _part(node: ir.Node, pick: ir.Node, rows: Ids) -> list[ir.Node]:
    op = node.op
    if isinstance(op, ir.Conv):
        op = replace(op, weight=op.weight[rows], bias=op.bias[rows])
        if not op.depthwise:
            return [replace(node, op=op, output=pick.output)]
    earlier = replace(pick, inputs=node.inputs, output=f"{node.output}:{pick.output}")
    return [earlier, replace(node, op=op, inputs=(earlier.output,), output=pick.output)]
