"""Making every change of type a node of its own.

Ensures that `qparams` has each integer tensor's type, and nothing for a float one.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.lowered import Convert

# Noise takes an image past white, and sixteen bits over more than the widest would be few.
NARROWEST, WIDEST = 2, 16


def with_conversions(
    graph: ir.Graph,
    floats: ir.QParams | None,
    has_int16_kernel: Callable[[ir.Op], bool],
    concat_rescales: bool,
) -> ir.Graph:
    """`floats` stands in for every float tensor, if it is given.

    Operators that only move values get their inputs in their output's type, but for a
    concatenation that `concat_rescales`.
    """
    edge = ir.PIXEL_QPARAMS if graph.integer else floats
    new, converted = Rewrite(dict.fromkeys(graph.inputs, edge) if edge else {}), {}

    def read(reader: ir.Node, name: str, params: ir.QParams | None) -> str:
        if new.qparams.get(name) == params:
            return name
        if (name, params) not in converted:
            converted[name, params] = new.add(reader, Convert(), params, name)
        return converted[name, params]

    for node in graph.nodes:
        params = graph.kernel_qparams(node)
        if params and params.bits == 16 and not has_int16_kernel(node.op):
            params = None
        alike = not params or (node.form.moves and not (concat_rescales and node.inputs[1:]))
        params = params or floats
        inputs = [read(node, x, params if alike else graph.qparams[x]) for x in node.inputs]
        new.nodes.append(replace(node, inputs=tuple(inputs), integer=params is not None))
        new.qparams |= {node.output: params} if params else {}
    outputs = {key: read(graph.last, name, edge) for key, name in graph.outputs.items()}
    return replace(graph, nodes=tuple(new.nodes), outputs=outputs, qparams=new.qparams)


def requantized_by_convolutions(graph: ir.Graph) -> ir.Graph:
    """XNNPACK's own requantization has an 8-bit multiplier, which shifts colours."""

    def restate(_: Rewrite, node: ir.Node) -> ir.Node:
        ends = (graph.qparams.get(name) for name in (*node.inputs, node.output))
        if node.op != Convert() or not all(params and params.bits == 8 for params in ends):
            return node
        ones = np.ones(graph.shapes[node.output].channels, np.float32)
        return replace(node, op=replace(ir.channel_map(ones), weight_scale=ones))

    return rewritten(graph, restate)


def with_float_ends(graph: ir.Graph) -> ir.Graph:
    """LiteRT's GPU accelerator works on float copies of integer inputs and outputs, and its OpenCL
    back end neither fills nor reads those copies."""
    if graph.image not in graph.qparams:
        return graph
    new = Rewrite({name: each for name, each in graph.qparams.items() if name not in graph.inputs})
    inner = {x: new.add(graph.nodes[0], Convert(), graph.qparams[x], x) for x in graph.inputs}
    new.nodes += ir.rewired(graph.nodes, inner)
    outputs = {key: new.add(graph.last, Convert(), None, x) for key, x in graph.outputs.items()}
    return replace(graph, nodes=tuple(new.nodes), outputs=outputs, qparams=new.qparams)


def int16_for_floats(graph: ir.Graph) -> ir.QParams | None:
    """One type for a deep model's float inputs, output and last sum. None if more is float."""
    last = graph.last
    sums = last.op in (ir.Arithmetic("add"), ir.Arithmetic("sub"))
    if not (graph.deep and all(n.integer or (n is last and sums) for n in graph.nodes)):
        return None
    ends = [*graph.inputs, *([last.output] if last.integer else last.inputs)]
    limits = [abs(n) for name in ends if name in graph.qparams for n in graph.qparams[name].limits]
    reach = 2 ** math.ceil(math.log2(max([NARROWEST, *limits])))
    return ir.QParams(reach / 2**15, 0, 16) if reach <= WIDEST else None
