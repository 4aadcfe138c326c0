"""The steps of post-training quantization. `quant.passes` puts them in order."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute, ir
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.equalise import equalise
from hetgan_edge.quant.observe import Observed
from hetgan_edge.quant.ranges import choose_qparams, fixed_qparams, widened
from hetgan_edge.quant.regression import corrected
from hetgan_edge.quant.rounding import round_compensated, round_nearest

CLIPS = (0.0, 0.5, 1.0)
ROOMS = (1.3, 1.6)

# The error of a graph that gives NaN. Unlike NaN it loses every comparison, and it can be summed.
DIVERGED = 1e30


@dataclass(frozen=True)
class HeldOut:
    """Patches that no step is fitted on, and what the output on them should be.

    With `has_outliers`, a few patches' errors would hide all the others' in a plain mean.
    """

    patches: Tensor
    expected: Tensor
    has_outliers: bool = False

    @classmethod
    def of(cls, graph: ir.Graph, patches: Tensor) -> "HeldOut":
        return cls(patches, execute.run(graph, patches).clamp(0, 1))

    def error(self, graph: ir.Graph) -> float:
        """The squared distance from float in levels of 255: its mean, or its geometric mean."""
        difference = execute.run(graph, self.patches).clamp(0, 1) - self.expected
        errors = difference.square().mean((1, 2, 3)) * 255**2
        error = float(errors.add(0.01).log().mean().exp() if self.has_outliers else errors.mean())
        return error if math.isfinite(error) and _finite(graph) else DIVERGED


def _finite(graph: ir.Graph) -> bool:
    """A clamp can hide an infinite weight from the output, but not from the steps that follow."""
    convs = [node.op for node in graph.nodes if isinstance(node.op, ir.Conv)]
    return all(np.isfinite(values).all() for op in convs for values in (op.weight, op.bias))


def with_integer_nodes(graph: ir.Graph, names: Collection[str]) -> ir.Graph:
    nodes = (replace(n, integer=n.output in names and not n.keep_float) for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def range_candidates(graph: ir.Graph, observed: dict[str, Observed]) -> list[ir.Graph]:
    """`graph` with qparams: equalised or not, and clipped more or less. Weights stay float.

    Equalisation fills each channel's range with what it was seen to hold, which other colours may
    pass. So that form is also tried with room to spare.
    """
    forms = (graph, observed), (equalised := equalise(graph, observed))
    qparams = [choose_qparams(form, seen, clip) for form, seen in forms for clip in CLIPS]
    full, fixed = qparams[len(CLIPS)], fixed_qparams(*equalised)
    return [*qparams, *(widened(full, fixed, room) for room in ROOMS)]


def nearest_weights(graph: ir.Graph, names: Collection[str], per_channel: bool = True) -> ir.Graph:
    """Round the weights of the convolutions that give `names`, each to its nearest integer."""
    return graph.with_ops(
        {
            node.output: round_nearest(graph, node, per_channel)
            for node in graph.nodes
            if isinstance(node.op, ir.Conv) and node.output in names and not node.keep_float
        }
    )


@torch.no_grad()
def fitted_weights(
    graph: ir.Graph,
    names: Collection[str],
    patches: Tensor,
    progress: Progress = silent,
    clipped: bool = False,
) -> ir.Graph:
    """Round those weights with compensation, and correct their biases.

    The float and quantized networks run side by side, so each layer is fitted to the inputs
    that it will really get. If `clipped`, the float one also keeps to the grids' limits, as a
    network that was trained under them expects.
    """
    ops: dict[str, ir.Op] = {}
    size, rounded = patches.shape[2:], execute.fake_quantizer(graph)

    def step(node: ir.Node, pairs: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
        progress("Rounding weights", graph.nodes.index(node) / len(graph.nodes))
        target = execute.apply(node.op, [exact for exact, _ in pairs], size)

        def fit(node: ir.Node, inputs: list[Tensor]) -> Tensor:
            if not (isinstance(node.op, ir.Conv) and node.output in names) or node.keep_float:
                return execute.apply(node.op, inputs, size)
            op = round_compensated(graph, node, inputs[0], target)
            ops[node.output], output = corrected(op, inputs[0], target, size)
            return output

        output = execute.simulate_node(graph, fit, rounded, node, [rough for _, rough in pairs])
        limits = graph.qparams[node.output].limits if clipped and node.integer else ir.UNCLAMPED
        return execute.clamp(execute.clamp(target, node.clamp), limits), output

    execute.walk(graph, execute.twice(graph, patches), step)
    return graph.with_ops(ops)
