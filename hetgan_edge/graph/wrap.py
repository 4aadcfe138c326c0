"""Folding a source's convention into its graph, so that the files take and give plain pixels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.cards import Convention
from hetgan_edge.graph import ir
from hetgan_edge.graph.fold import fold

Matrix = NDArray[Any]
SIGNS = {ir.Arithmetic("add"): 1, ir.Arithmetic("sub"): -1}


def wrap(graph: ir.Graph, convention: Convention) -> ir.Graph:
    """The float `graph`, which follows `convention`, as one from RGB to RGB, 0 to 1."""
    order = np.eye(graph.channels)[:: -1 if convention.bgr else 1]
    fed, (kept, sign) = f"{graph.input}:fed", convention.weights
    nodes = [ir.Node(_map(order * convention.scale, convention.shift), (graph.input,), fed)]
    for node in graph.nodes:
        inputs = tuple(fed if name == graph.input else name for name in node.inputs)
        nodes.append(replace(node, inputs=inputs))
    back = order / convention.scale
    terms = {graph.output: sign * back, fed: kept * back}
    shift = np.full(graph.channels, -convention.shift / convention.scale)

    # Each rounding of a whole image costs int8 far more than one of a residual. So the sums and
    # scalings at the end are multiplied out, which leaves the image itself and one other term.
    for node in reversed(nodes):
        if node.output in terms and node.clamp == ir.UNCLAMPED:
            if linear := _as_linear(node, graph, fed):
                (matrices, bias), outer = linear, terms.pop(node.output)
                shift = shift + outer @ bias
                for name, matrix in zip(node.inputs, matrices, strict=True):
                    terms[name] = terms.get(name, 0) + outer @ matrix

    total = None
    for name, matrix in sorted(terms.items(), key=lambda term: term[0] != graph.input):
        if np.allclose(matrix, 0, atol=1e-7):
            continue
        if name != graph.input or not np.allclose(matrix, np.eye(graph.channels), atol=1e-6):
            nodes.append(ir.Node(_map(matrix, shift), (name,), f"{name}:pixels"))
            name, shift = nodes[-1].output, np.zeros_like(shift)
        if total:
            nodes.append(ir.Node(ir.Arithmetic("add"), (total, name), f"{name}:sum"))
        total = nodes[-1].output if total else name
    if total in (None, graph.input):  # Nothing but the image, or a constant, is left.
        scale = np.ones(graph.channels) * (total is not None)
        nodes.append(ir.Node(ir.channel_map(scale, shift), (graph.input,), f"{graph.input}:pixels"))
    return fold(replace(graph, nodes=tuple(nodes)))


def _map(matrix: Matrix, shift: Matrix | float) -> ir.Conv:
    diagonal = np.diagonal(matrix)
    return ir.channel_map(diagonal if np.array_equal(matrix, np.diag(diagonal)) else matrix, shift)


def _as_linear(node: ir.Node, graph: ir.Graph, fed: str) -> tuple[list[Matrix], Matrix] | None:
    """A matrix for each input and a bias, if the node only mixes images' channels in place."""
    image, op = graph.shapes[graph.input], node.op
    if any(name != fed and graph.shapes[name] != image for name in node.inputs):
        return None
    identity = np.eye(graph.channels)
    if isinstance(op, ir.Arithmetic) and op in SIGNS:
        return [identity, SIGNS[op] * identity], np.zeros(graph.channels)
    if isinstance(op, ir.Conv) and op.per_pixel:
        return [identity * op.weight.ravel() if op.depthwise else op.weight[:, :, 0, 0]], op.bias
    return None
