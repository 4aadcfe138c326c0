"""Giving a source's graph the inputs that its files are to have."""

from dataclasses import replace

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Concat
from hetgan_edge.graph.ops.resampling import Stretch
from hetgan_edge.signature import Signature


def with_file_inputs(graph: ir.Graph, signature: Signature) -> ir.Graph:
    """The same function, with `signature`'s inputs. It may part a level or map from the image."""
    graph = replace(graph, deep=signature.deep)
    if len(graph.inputs) == len(signature.inputs):
        return replace(graph, inputs=dict(zip(graph.inputs, signature.inputs, strict=True)))
    image, level = (f"{graph.image}:{each.name}" for each in signature.inputs)
    inputs, nodes = dict(zip((image, level), signature.inputs, strict=True)), []
    if signature.takes_level:
        nodes.append(ir.Node(Stretch(1, "half_pixel"), (level,), level := f"{level}:plane"))
    nodes.append(ir.Node(Concat(), (image, level), graph.image))
    return replace(graph, inputs=inputs, nodes=(*nodes, *graph.nodes))
