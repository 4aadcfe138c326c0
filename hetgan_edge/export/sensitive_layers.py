"""What each layer costs in int8, under the names that the user's model gives it."""

from collections import Counter

from hetgan_edge.export.exporter import Exporter
from hetgan_edge.graph.ir import Arithmetic, Graph, Node
from hetgan_edge.quant.gates import scale_before
from hetgan_edge.quant.prepare import nodes_named
from hetgan_edge.validation.report.record import SensitiveLayer


def sensitive_layers(exporter: Exporter) -> list[SensitiveLayer]:
    """The most sensitive first. A scale that quantization put before a gate counts with it."""
    graph, errors = exporter.source.graph, exporter.quantizer.sensitivities
    own = {node.output: _own_name(graph, node) for node in graph.nodes}
    layers, seen = [], Counter[str]()
    for node in graph.nodes:
        if node.output not in errors:
            continue
        name = own[node.output] or _described(node)
        seen[name] += 1
        # A float layer's output is still rounded if an integer layer reads it.
        pinned = node.output, *(reader.output for reader in graph.consumers[node.output])
        flags = tuple(dict.fromkeys(own[each] or each for each in pinned))
        name += f" {seen[name]}" * (seen[name] > 1)
        error = errors[node.output] + errors.get(scale_before(node.output), 0.0)
        layers.append(SensitiveLayer(name, error, flags))
    return sorted(layers, key=lambda layer: -layer.error)


def _own_name(graph: Graph, node: Node) -> str | None:
    """The first of its layers' names that stands for no other node."""
    return next((name for name in node.layers if nodes_named(graph, name) == {node.output}), None)


def _described(node: Node) -> str:
    kind = node.op.kind if isinstance(node.op, Arithmetic) else type(node.op).__name__.lower()
    return f"{node.layers[0] if node.layers else node.output} ({kind})"
