"""Space-to-depth and depth-to-space as other operators that give the same integers."""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.general import Join
from hetgan_edge.graph.ops.lowered import Reshape, Slice
from hetgan_edge.graph.ops.resampling import DepthToSpace, SpaceToDepth


def without_space_to_depth(graph: ir.Graph) -> ir.Graph:
    """Each becomes a strided convolution whose every output channel picks one value."""
    convolutions = {}
    for node in graph.nodes:
        if isinstance(node.op, SpaceToDepth) and node.integer:
            block, depth = node.op.block, graph.shapes[node.output].channels
            picks = np.eye(depth, dtype=np.float32).reshape(depth, block, block, -1)
            convolutions[node.output] = ir.Conv(
                picks.transpose(0, 3, 1, 2),
                np.zeros(depth, np.float32),
                stride=block,
                weight_scale=np.ones(depth, np.float32),
                trailing=(0, 0),
            )
    return graph.with_ops(convolutions)


def without_depth_to_space(graph: ir.Graph) -> ir.Graph:
    """Each becomes slices, a concatenation and a reshape. Requires explicit conversions.

    A deep pixel holds a block's rows one after the other. If each row's channels are cut out, and
    those tensors are set side by side, the values lie in memory just as the wide image's do.
    """

    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        if not isinstance(node.op, DepthToSpace):
            return node
        (deep,), block, params = node.inputs, node.op.block, graph.qparams.get(node.output)
        row = graph.shapes[deep].channels // block
        rows = [new.add(node, Slice(3, n * row, row), params, deep) for n in range(block)]
        return replace(node, op=Reshape(block), inputs=(new.add(node, Join(2), params, *rows),))

    return rewritten(graph, restate)
