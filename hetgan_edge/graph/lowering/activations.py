"""Activations that a back end lacks, in operators that it has. Requires explicit conversions."""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.pointwise import Activation


def without_mish(graph: ir.Graph) -> ir.Graph:
    """With s = sigmoid(-x), it is x (1 - s^2) / (1 + s^2), which cannot overflow."""

    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        if node.op != Activation("mish"):
            return node
        (x,), ones = node.inputs, np.ones(graph.shapes[node.output].channels)
        s = new.add(
            node, Activation("sigmoid"), None, new.add(node, ir.channel_map(-ones), None, x)
        )
        square = new.add(node, ir.Arithmetic("mul"), None, s, s)
        terms = [new.add(node, ir.channel_map(sign * ones, 1), None, square) for sign in (-1, 1)]
        gate = new.add(node, ir.Arithmetic("div"), None, *terms)
        return replace(node, op=ir.Arithmetic("mul"), inputs=(x, gate))

    return rewritten(graph, restate)
