"""Rounding a convolution's weights to int8, to the nearest or with compensation."""

import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetgan_edge.graph import execute
from hetgan_edge.graph.ir import Array, Conv, Grid
from hetgan_edge.quant.saturation import least_scales, room

# The ridges, as shares of the inputs' variance, that keep weights from fitting the calibration
# images rather than photos.
ROUNDING_DAMPING = 0.002
REFIT_DAMPING = 0.1

LEAST_SAMPLES = 8192
COSTLY_SAMPLES = 24576
# Columns beyond a block of this many are updated by one product, not after each column.
BLOCK = 128

# In steps, by the input's bits. At 8, QAT needs room to shrink a scale.
LARGEST_BIAS = {8: 2**24, 16: 2**29}


def _paired(grid: Grid | None) -> bool:
    """Whether the limit on pairs of weights applies."""
    return grid is not None and grid.bits == 8


def weight_scales(op: Conv, grid: Grid | None, per_channel: bool = True) -> Array:
    """Each output channel's scale. `grid` is the input's, or None where that is float."""
    scales = least_scales(op, _paired(grid))
    if grid:
        # A channel with a bias and next to no weights would overflow its int32 bias.
        scales = np.maximum(
            scales, np.abs(op.bias) / np.float32(grid.scale * LARGEST_BIAS[grid.bits])
        )
    scales = np.maximum(scales, max(scales.max() * 1e-6, 1e-12)).astype(np.float32)
    return scales if per_channel else np.full_like(scales, scales.max())


def round_nearest(op: Conv, grid: Grid | None, per_channel: bool = True) -> Conv:
    scales = weight_scales(op, grid, per_channel)
    steps = scales[:, None, None, None]
    exact = op.weight / steps
    integers = np.rint(exact).clip(*room(op, exact, _paired(grid)))
    return replace(op, weight=integers * steps, weight_scale=scales)


def round_compensated(op: Conv, grid: Grid | None, inputs: Tensor, target: Tensor) -> Conv:
    """Integer weights that best give `target` from `inputs`, which carry the error so far.

    A ridge regression first absorbs that error. Then, as in GPTQ (Frantar et al., 2022), weights
    are rounded a column at a time while the columns still to come make up for it.
    """
    groups = len(op.weight) if op.depthwise else 1
    columns, wanted = _sample(op, inputs, target)
    weight = torch.from_numpy(op.weight).reshape(groups, len(op.weight) // groups, -1)
    columns, wanted = columns - columns.mean(1, keepdim=True), wanted - wanted.mean(1, keepdim=True)
    covariance = (columns.mT @ columns).double()
    variance = covariance.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-20
    ridge = variance * torch.eye(covariance.shape[1])
    error = (columns.mT @ (wanted - columns @ weight.mT)).double()
    weight = weight + torch.linalg.solve(covariance + REFIT_DAMPING * ridge, error).mT

    op = replace(op, weight=weight.float().reshape(op.weight.shape).numpy())
    scales = weight_scales(op, grid)
    bounds = room(op, op.weight / scales[:, None, None, None], _paired(grid))
    steps = weight / torch.from_numpy(scales).reshape(groups, -1, 1)
    order = covariance.diagonal(dim1=1, dim2=2).sum(0).argsort(descending=True, stable=True)
    damped = (covariance + ROUNDING_DAMPING * ridge)[:, order][:, :, order]
    spread = torch.linalg.cholesky(
        torch.cholesky_inverse(torch.linalg.cholesky(damped)), upper=True
    )
    steps = steps[:, :, order]
    low, high = (torch.from_numpy(b).reshape(steps.shape)[:, :, order].double() for b in bounds)
    for start in range(0, steps.shape[2], BLOCK):
        stop, excesses = min(start + BLOCK, steps.shape[2]), []
        for k in range(start, stop):
            column = steps[:, :, k : k + 1]
            rounded = column.round().clamp(low[:, :, k : k + 1], high[:, :, k : k + 1])
            excesses.append((column - rounded) / spread[:, None, k, k : k + 1])
            steps[:, :, k:stop] -= excesses[-1] * spread[:, None, k, k:stop]
        steps[:, :, stop:] -= torch.cat(excesses, 2) @ spread[:, start:stop, stop:]
    integers = steps[:, :, order.argsort()].round().float().reshape(op.weight.shape).numpy()
    return replace(op, weight=integers * scales[:, None, None, None], weight_scale=scales)


def _sample(op: Conv, inputs: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """At random output pixels: what the kernel sees, and `target`; each (groups, pixels, n)."""
    count, pixels = max(LEAST_SAMPLES, 12 * op.weight[0].size), (len(target), *target.shape[2:])
    rng = np.random.default_rng(0)
    if count > max(COSTLY_SAMPLES, math.prod(pixels)):
        # A wide layer deep in a network has fewer pixels than it would ask for.
        places, count = list(np.indices(pixels).reshape(3, -1)), math.prod(pixels)
    else:
        places = [rng.integers(size, size=count) for size in pixels]
    n, y, x = (torch.from_numpy(place)[:, None, None] for place in places)
    rows, columns = (
        torch.arange(k) * d for k, d in zip(op.weight.shape[2:], op.dilation, strict=True)
    )
    if op.transposed:
        # Output y reads input (y + padding - tap) / stride, where that is a whole number.
        rows, columns = y + op.padding[0] - rows[:, None], x + op.padding[1] - columns
        margin = max(op.span)
        padded = F.pad(inputs, [margin] * 4).permute(0, 2, 3, 1)
        hit = (rows % op.stride == 0) & (columns % op.stride == 0)
        seen = padded[n, rows // op.stride + margin, columns // op.stride + margin] * hit[..., None]
    else:
        padded = execute.pad_for(op, inputs).permute(0, 2, 3, 1)
        seen = padded[n, y * op.stride + rows[:, None], x * op.stride + columns]
    wanted = target.permute(0, 2, 3, 1)[n, y, x].reshape(count, -1)
    if op.depthwise:
        return seen.permute(3, 0, 1, 2).flatten(2).contiguous(), wanted.T[:, :, None].contiguous()
    return seen.permute(0, 3, 1, 2).reshape(1, count, -1), wanted[None]
