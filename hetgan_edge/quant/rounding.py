"""Rounding a convolution's weights to int8, to the nearest or with compensation."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph.ir import Array, Conv, Graph, Node
from hetgan_edge.graph.saturation import least_scales, room
from hetgan_edge.quant.regression import from_groups, in_groups, refit, with_ridge

# The ridges, as shares of the inputs' variance, that keep weights from fitting the calibration
# images rather than photos.
ROUNDING_DAMPING = 0.002
REFIT_DAMPING = 0.1

LEAST_SAMPLES = 8192
# Columns beyond a block of this many are updated by one product, not after each column.
BLOCK = 128

# In steps, by the input's bits. At 8, QAT needs room to shrink a scale.
LARGEST_BIAS = {8: 2**24, 16: 2**29}


def is_paired(graph: Graph, node: Node) -> bool:
    """Whether the limit on pairs of weights applies."""
    return graph.pair_limit and node.integer and graph.qparams[node.inputs[0]].bits == 8


def _weight_scales(graph: Graph, node: Node, op: Conv, per_channel: bool = True) -> Array:
    """Each output channel's scale, for `op` in `node`'s place."""
    scales = least_scales(op, is_paired(graph, node))
    if node.integer:
        params = graph.qparams[node.inputs[0]]
        # A channel with a bias and next to no weights would overflow its int32 bias.
        scales = np.maximum(
            scales, np.abs(op.bias) / np.float32(params.scale * LARGEST_BIAS[params.bits])
        )
    scales = np.maximum(scales, max(scales.max() * 1e-6, 1e-12)).astype(np.float32)
    return scales if per_channel else np.full_like(scales, scales.max())


def round_nearest(graph: Graph, node: Node, per_channel: bool = True) -> Conv:
    op = node.op
    assert isinstance(op, Conv)
    scales = _weight_scales(graph, node, op, per_channel)
    steps = scales[:, None, None, None]
    exact = op.weight / steps
    integers = np.rint(exact).clip(*room(op, exact, is_paired(graph, node)))
    return replace(op, weight=integers * steps, weight_scale=scales)


def round_compensated(graph: Graph, node: Node, inputs: Tensor, target: Tensor) -> Conv:
    """Integer weights that best give `target` from `inputs`, which carry the error so far.

    A ridge regression first absorbs that error. Then, as in GPTQ (Frantar et al., 2022), weights
    are rounded a column at a time while the columns still to come make up for it.
    """
    assert isinstance(node.op, Conv)
    op, covariance = refit(node.op, inputs, target, REFIT_DAMPING, LEAST_SAMPLES)
    scales = _weight_scales(graph, node, op)
    step = scales[:, None, None, None]
    bounds = room(op, op.weight / step, is_paired(graph, node))
    steps = in_groups(op, op.weight.astype(np.float64) / step)
    order = covariance.diagonal(dim1=1, dim2=2).sum(0).argsort(descending=True, stable=True)
    damped = with_ridge(covariance, ROUNDING_DAMPING)[:, order][:, :, order]
    spread = torch.linalg.cholesky(
        torch.cholesky_inverse(torch.linalg.cholesky(damped)), upper=True
    )
    steps = steps[:, :, order]
    low, high = (in_groups(op, b)[:, :, order].double() for b in bounds)
    for start in range(0, steps.shape[2], BLOCK):
        stop, excesses = min(start + BLOCK, steps.shape[2]), []
        for k in range(start, stop):
            column = steps[:, :, k : k + 1]
            rounded = column.round().clamp(low[:, :, k : k + 1], high[:, :, k : k + 1])
            excesses.append((column - rounded) / spread[:, None, k, k : k + 1])
            steps[:, :, k:stop] -= excesses[-1] * spread[:, None, k, k:stop]
        steps[:, :, stop:] -= torch.cat(excesses, 2) @ spread[:, start:stop, stop:]
    integers = from_groups(op, steps[:, :, order.argsort()].round())
    return replace(op, weight=integers * step, weight_scale=scales)
