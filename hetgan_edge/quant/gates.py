"""Sigmoids and other activations, which fix the scale of what they read and ignore its tails."""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Activation
from hetgan_edge.quant.observe import Observed

# Beyond these, the activation's int8 output no longer changes.
FLAT_BEYOND = {
    Activation("sigmoid"): (-6.5, 6.5),
    Activation("tanh"): (-3.5, 3.5),
    Activation("elu"): (-8.0, np.inf),
    Activation("gelu"): (-5.0, np.inf),
    Activation("gelu_tanh"): (-5.0, np.inf),
}


def without_flat_tails(graph: ir.Graph, observed: dict[str, Observed]) -> dict[str, Observed]:
    """`observed`, less the values that every reader of a tensor takes for the nearest one left."""
    cut = dict(observed)
    for name, readers in graph.consumers.items():
        if limits := [_heeded(graph, reader, name) for reader in readers]:
            low, high = min(low for low, _ in limits), max(high for _, high in limits)
            seen = observed[name]
            cut[name] = replace(
                seen,
                low=seen.low.clip(min=low),
                high=seen.high.clip(max=high),
                sample=seen.sample.clip(low, high),
            )
    return cut


def _heeded(graph: ir.Graph, reader: ir.Node, name: str) -> ir.Clamp:
    if reader.keep_float:
        return ir.UNCLAMPED
    if isinstance(reader.op, Activation):
        return FLAT_BEYOND.get(reader.op, ir.UNCLAMPED)
    gates = (graph.producers.get(other) for other in reader.inputs)
    gated = any(g and g.op == Activation("sigmoid") and g.inputs == (name,) for g in gates)
    if reader.op == ir.Arithmetic("mul") and gated:  # SiLU
        return FLAT_BEYOND[Activation("sigmoid")][0], np.inf
    return ir.UNCLAMPED


def scale_before(activation: str) -> str:
    """The name of the scale that `with_free_gates` puts before an activation."""
    return f"{activation}:scaled"


def with_free_gates(graph: ir.Graph) -> ir.Graph | None:
    """Put a scale before each activation whose input has other readers, as in SiLU.

    It undoes what equalisation does to that input, so those readers get finer steps. None if
    there is no such activation.
    """
    nodes = []
    for node in graph.nodes:
        name = node.inputs[0]
        if (
            isinstance(node.op, Activation)
            and not node.keep_float
            and len(graph.consumers[name]) > 1
        ):
            identity = ir.channel_map(np.ones(graph.shapes[name].channels))
            nodes.append(ir.Node(identity, (name,), scale_before(node.output)))
            node = replace(node, inputs=(nodes[-1].output,))
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes)) if len(nodes) > len(graph.nodes) else None
