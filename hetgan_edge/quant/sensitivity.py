"""What each layer alone costs when it runs on integers."""

from hetgan_edge.graph.ir import Graph
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.ptq import HeldOut, with_integer_nodes


def sensitivities(graph: Graph, held_out: HeldOut, progress: Progress = silent) -> dict[str, float]:
    """For each node of a float `graph` with qparams: the output's squared error, in levels.

    Weights stay float, since compensated rounding removes most of their error. The last node is
    left out: it rounds to 8-bit pixels, as a float model's user does too.
    """
    errors: dict[str, float] = {}
    for node in graph.nodes:
        if node.keep_float or node is graph.last:
            continue
        progress("Measuring each layer", len(errors) / len(graph.nodes))
        errors[node.output] = held_out.error(with_integer_nodes(graph, {node.output}))
    return errors


def most_sensitive(errors: dict[str, float], share: float) -> set[str]:
    """The fewest nodes that together cause `share` of the summed error."""
    chosen: set[str] = set()
    remaining = share * sum(errors.values())
    for name in sorted(errors, key=errors.__getitem__, reverse=True):
        if remaining <= 0:
            break
        chosen.add(name)
        remaining -= errors[name]
    return chosen
