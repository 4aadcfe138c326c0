"""QAT's first stage: learning how much of its tensor's range each channel takes.

A tensor has one int8 range, but the gains that equalisation folds into the weights give each
channel its own. Training finds, for each, where clipping starts to cost more than rounding.
"""

from functools import partial

import torch
from torch import Tensor, nn

from hetgan_edge.graph import execute, ir
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.descent import Batches, descend, training_device
from hetgan_edge.quant.equalise import rescale, rescaled_kernel, tied_groups

STEPS = 200

# Adam's step size for a gain's logarithm.
RATE = 0.015


def learn_channel_ranges(
    graph: ir.Graph, batches: Batches, progress: Progress = silent
) -> ir.Graph:
    """`graph`, which has grids and float weights, with the same function and better gains."""
    groups, pinned = tied_groups(graph)
    if all((ids == pinned).all() for ids in groups.values()):
        return graph
    placed = partial(torch.as_tensor, device=training_device())
    logs = nn.Parameter(placed(torch.zeros(max(int(ids.max()) for ids in groups.values()) + 1)))
    free = placed(torch.arange(len(logs)) != pinned)
    convs = {node.output: node.op for node in graph.nodes if isinstance(node.op, ir.Conv)}
    weights = {name: (placed(op.weight), placed(op.bias)) for name, op in convs.items()}

    def gains(name: str) -> Tensor:
        return (logs * free)[groups[name]].exp()

    def network(noisy: Tensor) -> Tensor:
        def operate(node: ir.Node, inputs: list[Tensor]) -> Tensor:
            if not isinstance(op := node.op, ir.Conv):
                return execute.apply(op, inputs, noisy.shape[2:])
            before, after = gains(node.inputs[0]), gains(node.output)
            weight, bias = weights[node.output]
            kernel = rescaled_kernel(op, weight, before, after)
            return execute.convolve(op, inputs[0], kernel, bias * after)

        return execute.simulate(graph, noisy, operate, execute.on_grids(graph))

    parameters = [{"params": [logs], "lr": RATE}]
    descend(network, parameters, batches, STEPS, lambda done: progress("Learning ranges", done))
    return rescale(graph, {name: gains(name).numpy(force=True) for name in groups})
