"""Post-training quantization.

A step that lowers one tensor's error can raise the image's, so each is kept only if it brings
the output closer to float on patches that it was not fitted on.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute, ir
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.equalise import equalise
from hetgan_edge.quant.observe import Observed
from hetgan_edge.quant.ranges import choose_grids
from hetgan_edge.quant.rounding import round_compensated, round_nearest

CLIPS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Judge:
    """Held-out patches, and the float model's output on them."""

    patches: Tensor
    expected: Tensor

    @classmethod
    def of(cls, graph: ir.Graph, patches: Tensor) -> "Judge":
        return cls(patches, execute.run(graph, patches).clamp(0, 1))

    def error(self, graph: ir.Graph) -> float:
        """The mean squared distance from float, in levels of 255."""
        difference = execute.run(graph, self.patches).clamp(0, 1) - self.expected
        return float(difference.square().mean()) * 255**2


def with_integer_nodes(graph: ir.Graph, names: Collection[str]) -> ir.Graph:
    return replace(graph, nodes=tuple(replace(n, integer=n.output in names) for n in graph.nodes))


def input_scale(graph: ir.Graph, node: ir.Node) -> float | None:
    return graph.grids[node.inputs[0]].scale if node.integer else None


def best_ranges(
    graph: ir.Graph, observed: dict[str, Observed], judge: Judge, progress: Progress = silent
) -> ir.Graph:
    """`graph` with grids: equalised or not, and clipped as far as helps. Weights stay float."""
    forms = ((graph, observed), equalise(graph, observed))
    candidates = [choose_grids(form, seen, clip) for form, seen in forms for clip in CLIPS]
    errors: list[float] = []
    for candidate in candidates:
        progress("Choosing ranges", len(errors) / len(candidates))
        errors.append(judge.error(candidate))
    return candidates[int(np.argmin(errors))]


def nearest_weights(graph: ir.Graph, names: Collection[str], per_channel: bool = True) -> ir.Graph:
    """Round the weights of the convolutions that give `names`, each to its nearest integer."""
    return graph.with_ops(
        {
            node.output: round_nearest(node.op, input_scale(graph, node), per_channel)
            for node in graph.nodes
            if isinstance(node.op, ir.Conv) and node.output in names
        }
    )


@torch.no_grad()
def fitted_weights(
    graph: ir.Graph, names: Collection[str], patches: Tensor, progress: Progress = silent
) -> ir.Graph:
    """Round those weights with compensation, and correct their biases.

    The float and quantized networks run side by side, so each layer is fitted to the inputs
    that it will really get.
    """
    ops: dict[str, ir.Op] = {}

    def step(node: ir.Node, pairs: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
        progress("Rounding weights", graph.nodes.index(node) / len(graph.nodes))
        target = execute.apply(node.op, [exact for exact, _ in pairs])
        inputs = execute.as_node_sees(graph, node, [rough for _, rough in pairs])
        if isinstance(node.op, ir.Conv) and node.output in names:
            op = round_compensated(node.op, input_scale(graph, node), inputs[0], target)
            output = execute.apply(op, inputs)
            shift = (target - output).mean((0, 2, 3))
            ops[node.output] = replace(op, bias=op.bias + shift.numpy())
            output += shift[:, None, None]
        else:
            output = execute.apply(node.op, inputs)
        return execute.clamp(target, node.clamp), execute.as_node_gives(graph, node, output)

    execute.walk(graph, (patches, patches), step)
    return graph.with_ops(ops)
