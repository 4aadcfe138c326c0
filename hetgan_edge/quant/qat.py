"""QAT's second stage: training the integers.

Requires an all-integer graph from PTQ. Weights, biases and activation ranges are trained for a
fixed number of seeded steps; the integers and scales that result are the ones written.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torchao.quantization.pt2e import MinMaxObserver
from torchao.quantization.pt2e.learnable_fake_quantize import LearnableFakeQuantize

from hetgan_edge.graph import ir
from hetgan_edge.graph.saturation import WEIGHT_LIMIT, room
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.descent import Batches, descend, placed, simulate_with, steps_for
from hetgan_edge.quant.ranges import bounded, qparams_owners, with_qparams

STEPS = 150

# Adam's step sizes: in integer steps for a weight or its output, as a share for a scale.
WEIGHT_RATE = 0.01
BIAS_RATE = 0.01
SCALE_RATE = 0.004

# Weights near a rounding boundary keep flipping, so they stop early and the rest settles on them.
# This share is of `STEPS`: a small network's further steps all go to settling.
WEIGHT_SHARE = 0.7


def _quantizer(params: ir.QParams, limit: int | None = None) -> LearnableFakeQuantize:
    low, high = (-128, 127) if limit is None else (-limit, limit)
    quantizer = LearnableFakeQuantize(MinMaxObserver, low, high, dtype=torch.int8)
    quantizer(torch.ones(1))  # creates the parameters
    quantizer.disable_observer()
    quantizer.scale.data.fill_(params.scale)
    quantizer.zero_point.data.fill_(params.zero_point)
    # Its switches stay on the CPU, where each call reads them.
    quantizer.scale, quantizer.zero_point = (
        nn.Parameter(placed(value), value.requires_grad)
        for value in (quantizer.scale, quantizer.zero_point)
    )
    return quantizer


class _Student:
    def __init__(self, graph: ir.Graph, fixed: dict[str, ir.QParams]) -> None:
        self.graph, self.owners = graph, qparams_owners(graph, fixed)
        self.fixed = {*fixed, *(node.output for node in graph.nodes if bounded(node))}
        self.activations = {name: _quantizer(graph.qparams[name]) for name in self.owners.values()}
        self.fixed |= {self.owners[node.output] for node in graph.nodes if node.frozen}
        self.convs = {
            node.output: node.op
            for node in graph.nodes
            if isinstance(node.op, ir.Conv) and node.integer and not node.frozen
        }
        self.weights, self.scales, self.biases, self.bounds = {}, {}, {}, {}
        self.rounder = _quantizer(ir.QParams(1.0, 0), WEIGHT_LIMIT)
        self.groups = []
        for name, op in self.convs.items():
            steps = op.integers().astype(np.float32)
            self.weights[name] = nn.Parameter(placed(steps))
            assert op.weight_scale is not None
            self.scales[name] = placed(op.weight_scale)
            self.biases[name] = nn.Parameter(placed(op.bias))
            self.bounds[name] = [placed(b) for b in room(op, steps, graph.pair_limit)]
            self.groups += [
                {"params": [self.weights[name]], "lr": WEIGHT_RATE},
                {"params": [self.biases[name]], "lr": BIAS_RATE * graph.qparams[name].scale},
            ]
        for name, quantizer in self.activations.items():
            if name not in self.fixed:
                quantizer.scale.requires_grad_(True)
                rate = SCALE_RATE * graph.qparams[name].scale
                self.groups.append({"params": [quantizer.scale], "lr": rate})

    def __call__(self, noisy: Tensor) -> Tensor:
        layers = {name: (self.kernel(name), self.biases[name]) for name in self.convs}
        return simulate_with(self.graph, noisy, layers, self.rounded)

    def rounded(self, name: str, values: Tensor) -> Tensor:
        return self.activations[self.owners[name]](values)

    def kernel(self, name: str) -> Tensor:
        integers: Tensor = self.rounder(self.weights[name].clamp(*self.bounds[name]))
        return integers * self.scales[name][:, None, None, None]

    @torch.no_grad()
    def result(self) -> ir.Graph:
        ops = {
            name: replace(
                op,
                weight=self.kernel(name).numpy(force=True),
                bias=self.biases[name].numpy(force=True).copy(),
            )
            for name, op in self.convs.items()
        }
        qparams = {}
        for name, quantizer in self.activations.items():
            start = self.graph.qparams[name]
            # A scale stays within reach of the int32 biases that were sized for it.
            scale = float(np.clip(float(quantizer.scale), start.scale / 16, None))
            qparams[name] = start if name in self.fixed else replace(start, scale=scale)
        return with_qparams(self.graph.with_ops(ops), qparams, self.owners, self.fixed)


def train_quantized(
    graph: ir.Graph, fixed: dict[str, ir.QParams], batches: Batches, progress: Progress = silent
) -> ir.Graph:
    """`graph` after training on `batches`. `fixed` qparams do not move."""
    student, steps = _Student(graph, fixed), steps_for(graph, STEPS)

    def before_step(done: float) -> None:
        progress("Training the integers", done)
        for weight in student.weights.values():
            weight.requires_grad_(done * steps < WEIGHT_SHARE * STEPS)

    optimiser = torch.optim.Adam(student.groups, betas=(0.9, 0.99), eps=1e-12)
    descend(student, optimiser, batches, steps, before_step)
    return student.result()
