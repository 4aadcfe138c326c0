"""Giving a source's graph the inputs that its files are to have."""

from dataclasses import replace

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.inputs import Take
from hetgan_edge.graph.ops.pointwise import Concat
from hetgan_edge.graph.ops.resampling import Stretch
from hetgan_edge.signature import Signature


def with_file_inputs(graph: ir.Graph, signature: Signature) -> ir.Graph:
    """The same function, with a `Take` for each input of a model that needs more than pixels."""
    if len(signature.inputs) == 1 and not signature.deep:
        return graph
    takes, first = [], 0
    for each in signature.inputs:
        takes.append(Take(each, first, signature.deep))
        first += each.channels
    if graph.image != graph.input:
        return graph.with_ops(dict(zip(graph.inputs, takes, strict=True)))

    nodes = [ir.Node(take, (graph.input,), f"{graph.input}:{take.input.name}") for take in takes]
    if len(nodes) > 1:  # The source takes its noise level or map as a plane beside the colours.
        image, level = (node.output for node in nodes)
        if signature.takes_level:
            nodes.append(ir.Node(Stretch(1, "half_pixel"), (level,), f"{level}:plane"))
        nodes.append(ir.Node(Concat(), (image, nodes[-1].output), f"{graph.input}:stacked"))
    readers = ir.rewired(graph.nodes, {graph.input: nodes[-1].output})
    return replace(graph, nodes=(*nodes, *readers))
