"""Cancelling a scale that a model applies to its input and undoes after its last sum.

`(a * x + b + residual - b) / a` becomes `x + residual / a`, so the image reaches the output through
one sum, which can then be exact. Requires a float graph. Ensures the same function.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph.ir import UNCLAMPED, Arithmetic, Conv, Graph, Node


def cancel_residual_scale(graph: Graph) -> Graph:
    last = graph.last
    total = graph.producers.get(last.inputs[0])
    if not (total and total.op in (Arithmetic("add"), Arithmetic("sub")) and _alone(graph, total)):
        return graph
    for names in (total.inputs, total.inputs[::-1])[: 1 + (total.op == Arithmetic("add"))]:
        scaled, residual = (graph.producers.get(name) for name in names)
        if not (scaled and residual and _undoes(last, scaled) and _alone(graph, residual)):
            continue
        same_shape = graph.shapes[residual.output] == graph.shapes[last.output]
        if isinstance(op := residual.op, Conv) and isinstance(last.op, Conv) and same_shape:
            gains = last.op.weight
            op = replace(op, weight=op.weight * gains, bias=op.bias * gains.ravel())
            inputs = scaled.inputs[0], residual.output
            direct = replace(total, inputs=inputs, output=last.output, clamp=last.clamp)
            nodes = *graph.with_ops({residual.output: op}).nodes[:-1], direct
            return replace(graph, nodes=nodes).pruned()
    return graph


def _alone(graph: Graph, node: Node) -> bool:
    """Whether its output can be rescaled: it has no clamp, and one reader."""
    return node.clamp == UNCLAMPED and len(graph.consumers[node.output]) == 1


def _undoes(second: Node, first: Node) -> bool:
    one, two = first.op, second.op
    if not (isinstance(one, Conv) and isinstance(two, Conv) and first.clamp == UNCLAMPED):
        return False
    if not all(
        op.depthwise and op.per_pixel and op.bias.shape == one.bias.shape for op in (one, two)
    ):
        return False
    gain, shift = one.weight * two.weight, two.weight.ravel() * one.bias + two.bias
    return bool(np.abs(gain - 1).max() < 1e-6 and np.abs(shift).max() < 1e-6)
