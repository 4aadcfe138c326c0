"""QAT's first stage: training the float weights while the activations are rounded.

The network learns to spread its signal over channels, so that their rounding averages out. Each
channel also learns a gain, and so where clipping starts to cost it more than rounding.

Requires qparams and float weights, and keeps both so.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from hetgan_edge.graph import ir
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.descent import Batches, descend, placed, simulate_with, steps_for
from hetgan_edge.quant.equalise import rescale, rescaled_kernel, tied_groups
from hetgan_edge.soap import Soap

STEPS = 300
WARMUP = 30
# Step sizes: for a gain's logarithm, and for a bias in its output's int8 steps.
GAIN_RATE = 0.006
BIAS_RATE = 0.03

# One step of all the weights may disturb the output by this share of the error that rounding
# makes, but moves no layer by more than the second share of its weights' size.
DISTURBANCE = 0.25
GREATEST_RATE = 0.005
PROBES = 4


def fine_tune(
    graph: ir.Graph, batches: Batches, rate_scale: float = 1.0, progress: Progress = silent
) -> ir.Graph:
    """A `rate_scale` under 1 takes smaller steps."""
    groups, frozen = tied_groups(graph), {n.output for n in graph.nodes if n.frozen}
    convs = {node.output: node.op for node in graph.nodes if isinstance(node.op, ir.Conv)}
    trained = [name for name in convs if graph.producers[name].integer and name not in frozen]
    weights = {name: placed(op.weight) for name, op in convs.items()}
    biases = {name: placed(op.bias) for name, op in convs.items()}
    free = torch.arange(groups.count) != groups.pinned
    for name in frozen:
        free[groups.ids[name]] = False
    logs, free = nn.Parameter(placed(torch.zeros(groups.count))), placed(free)
    parameters = [{"params": [logs], "lr": GAIN_RATE * rate_scale**0.5}]
    rates = _rates(graph, {name: convs[name] for name in trained}, batches, rate_scale)
    for name, rate in rates.items():
        parameters += [
            {"params": [weights[name].requires_grad_()], "lr": rate},
            {
                "params": [biases[name].requires_grad_()],
                "lr": BIAS_RATE * graph.qparams[name].scale,
            },
        ]

    def gains(name: str) -> Tensor:
        return (logs * free)[groups.ids[name]].exp()

    def network(noisy: Tensor) -> Tensor:
        layers = {}
        for name, op in convs.items():
            before, after = gains(graph.producers[name].inputs[0]), gains(name)
            layers[name] = rescaled_kernel(op, weights[name], before, after), biases[name] * after
        return simulate_with(graph, noisy, layers)

    optimiser = Soap(parameters, 0.0, (0.9, 0.99))
    steps = steps_for(graph, STEPS)
    descend(network, optimiser, batches, steps, lambda done: progress("Fine-tuning", done), WARMUP)
    ops = {
        name: replace(
            convs[name], weight=weights[name].numpy(force=True), bias=biases[name].numpy(force=True)
        )
        for name in trained
    }
    return rescale(graph.with_ops(ops), {n: gains(n).numpy(force=True) for n in groups.ids})


def _rates(
    graph: ir.Graph, convs: dict[str, ir.Conv], batches: Batches, rate_scale: float
) -> dict[str, float]:
    """Each layer's step size, from the trace of its Fisher information.

    A deep plain network may be ten times as sensitive to its weights as a residual one, so
    no one rate suits both.
    """
    kernels = {name: torch.tensor(op.weight, requires_grad=True) for name, op in convs.items()}
    layers = {name: (kernels[name], torch.tensor(op.bias)) for name, op in convs.items()}
    generator, error = torch.Generator().manual_seed(0), 0.0
    traces = dict.fromkeys(convs, 1e-30)
    for probe in range(PROBES if convs else 0):
        noisy, expected = batches(probe)
        with torch.enable_grad():
            output = simulate_with(graph, noisy, layers)
        error += float((output.detach() - expected).square().sum())
        signs = torch.randint(2, output.shape, generator=generator) * 2.0 - 1
        gradients = torch.autograd.grad(output, list(kernels.values()), signs)
        for name, gradient in zip(kernels, gradients, strict=True):
            traces[name] += float(gradient.square().sum())
    return {
        name: min(
            (rate_scale * DISTURBANCE * error / len(convs) / traces[name]) ** 0.5,
            rate_scale * GREATEST_RATE * float(kernel.detach().square().mean().sqrt()),
        )
        for name, kernel in kernels.items()
    }
