"""Replacing nodes by several, for the passes of this folder."""

from collections.abc import Callable
from dataclasses import replace

from hetgan_edge.graph import ir


class Rewrite:
    """The nodes and quantization parameters of the graph that a pass is making."""

    def __init__(self, qparams: dict[str, ir.QParams]) -> None:
        self.nodes: list[ir.Node] = []
        self.qparams = qparams

    def add(self, part_of: ir.Node, op: ir.Op, params: ir.QParams | None, *inputs: str) -> str:
        """A node that bears the name of the layer that it serves. Gives its output."""
        name, layers = f"{part_of.output}:{len(self.nodes)}", part_of.layers or (part_of.output,)
        self.nodes.append(ir.Node(op, inputs, name, integer=params is not None, layers=layers))
        self.qparams |= {name: params} if params else {}
        return name


def rewritten(graph: ir.Graph, restate: Callable[[Rewrite, ir.Node], ir.Node]) -> ir.Graph:
    """`restate` adds what must come before a node, and gives the node that takes its place."""
    new = Rewrite(dict(graph.qparams))
    for node in graph.nodes:
        new.nodes.append(restate(new, node))
    return replace(graph, nodes=tuple(new.nodes), qparams=new.qparams)
