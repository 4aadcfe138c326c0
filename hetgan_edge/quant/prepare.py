"""Passes that ready a float graph for quantization. Each keeps its function."""

import difflib
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.general import Gather, Join, Rearrange
from hetgan_edge.graph.ops.pointwise import Activation, Clip
from hetgan_edge.graph.ops.resampling import Reduce
from hetgan_edge.quant.ranges import SUMS, bounded


def prepare(graph: ir.Graph) -> ir.Graph:
    return keep_depth(free_gains(keep_statistics_float(place_clamps(graph))))


def keep_layers_float(graph: ir.Graph, layers: Collection[str], source: object) -> ir.Graph:
    """Mark the nodes that `layers` name: as the report does, as the model does, or by a parent."""
    kept = set()
    for layer in layers:
        named = nodes_named(graph, layer)
        if not named:
            known = list(dict.fromkeys(name for node in graph.nodes for name in node.layers))
            nearest = ", ".join(map(repr, difflib.get_close_matches(layer, known, cutoff=0)))
            raise InputError(f"{source}: has no layer {layer!r}; the nearest names are {nearest}")
        kept |= named
    return _kept_float(graph, kept)


def nodes_named(graph: ir.Graph, layer: str) -> set[str]:
    inside = re.compile(f"/?{re.escape(layer.strip('/'))}([./].*)?")
    return {n.output for n in graph.nodes if any(map(inside.fullmatch, (n.output, *n.layers)))}


def keep_depth(graph: ir.Graph) -> ir.Graph:
    """Keep in float the sums and scalings that carry a deep model's image to its output."""
    carriers = {graph.image} if graph.deep else set()
    for node in graph.nodes:
        passes_on = node.op in SUMS or (isinstance(node.op, ir.Conv) and _light(node.op))
        if passes_on and carriers.intersection(node.inputs):
            carriers.add(node.output)
    path = carriers & {graph.output}
    for node in reversed(graph.nodes):
        if node.output in path:
            path |= carriers.intersection(node.inputs)
    return _kept_float(graph, path)


def _kept_float(graph: ir.Graph, names: set[str]) -> ir.Graph:
    nodes = (replace(n, keep_float=True) if n.output in names else n for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def place_clamps(graph: ir.Graph) -> ir.Graph:
    """Put every clamp on a node whose int8 form can apply it."""
    nodes = []
    for node in graph.nodes:
        identity = ir.channel_map(np.ones(graph.shapes[node.output].channels))
        node = replace(node, op=identity) if isinstance(node.op, Clip) else node
        if node.output == graph.output and bounded(node) and node.clamp[1] < 1 and not graph.deep:
            # The output's grid is fixed, so it cannot be the one that clamps.
            nodes.append(replace(node, output=f"{node.output}:clamped"))
            node = ir.Node(identity, (nodes[-1].output,), node.output)
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def keep_statistics_float(graph: ir.Graph) -> ir.Graph:
    """Mark the operators that have no int8 form, and the arithmetic that only serves them.

    That covers a normalisation however it is spelled. Eight bits cannot hold its variance.
    """
    floats = {node.output for node in graph.nodes if node.op.integer_form() is None}
    wide = {name for name in floats if isinstance(graph.producers[name].op, Activation)}
    for node in graph.nodes:
        if _light(node.op) and wide.intersection(node.inputs):
            floats.add(node.output)
            if len(node.inputs) == 1:
                wide.add(node.output)
    for node in reversed(graph.nodes):
        readers = {reader.output for reader in graph.consumers[node.output]}
        if _light(node.op) and readers and readers <= floats:
            floats.add(node.output)
    return _kept_float(graph, floats)


def free_gains(graph: ir.Graph) -> ir.Graph:
    """Put a float scale before each normalisation, to undo what equalisation does to its input.

    Otherwise a normalisation would pin the gains of the whole residual stream that it reads.
    """
    nodes, scaled = [], dict[str, str]()
    for node in graph.nodes:
        inputs = (scaled.get(name, name) if node.keep_float else name for name in node.inputs)
        nodes.append(replace(node, inputs=tuple(inputs)))
        readers = graph.consumers[node.output]
        if not node.keep_float and any(r.keep_float and isinstance(r.op, Reduce) for r in readers):
            scaled[node.output] = name = f"{node.output}:scaled"
            identity = ir.channel_map(np.ones(graph.shapes[node.output].channels))
            nodes.append(ir.Node(identity, (node.output,), name, keep_float=True))
    return replace(graph, nodes=tuple(nodes))


def _light(op: ir.Op) -> bool:
    """Whether it costs about one operation for each value."""
    if isinstance(op, ir.Conv):
        return op.per_pixel and op.weight.shape[1] == 1
    return isinstance(op, ir.Arithmetic | Reduce | Rearrange | Gather | Join)


def separable_layers(graph: ir.Graph) -> set[str]:
    """Depthwise convolutions, the pointwise ones beside them, and the adds between those."""
    convs = {node.output: node.op for node in graph.nodes if isinstance(node.op, ir.Conv)}
    depthwise = {name for name, op in convs.items() if op.depthwise and op.span != (1, 1)}
    names = set(depthwise)
    for node in graph.nodes:
        neighbours = {*node.inputs, *(reader.output for reader in graph.consumers[node.output])}
        if node.output in convs:
            if convs[node.output].span == (1, 1) and neighbours & depthwise:
                names.add(node.output)
        elif names.issuperset(node.inputs):
            names.add(node.output)
    return names
