"""Refitting a convolution, by ridge regression, to inputs that carry rounding errors."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetgan_edge.graph import execute
from hetgan_edge.graph.ir import Conv

COSTLY_SAMPLES = 24576


def refit(
    op: Conv, inputs: Tensor, target: Tensor, damping: float, samples: int
) -> tuple[Conv, Tensor]:
    """`op` with the weights that best give `target`, and each group's covariance of its inputs.

    The ridge, `damping` times the inputs' variance, pulls towards the weights that it has. Its bias
    is left to be `corrected`.
    """
    columns, wanted = (x - x.mean(1, keepdim=True) for x in _sample(op, inputs, target, samples))
    weight = torch.from_numpy(op.weight).reshape(len(columns), wanted.shape[2], -1)
    covariance = (columns.mT @ columns).double()
    error = (columns.mT @ (wanted - columns @ weight.mT)).double()
    weight = weight + torch.linalg.solve(with_ridge(covariance, damping), error).mT
    return replace(op, weight=weight.float().reshape(op.weight.shape).numpy()), covariance


def corrected(
    op: Conv, inputs: Tensor, target: Tensor, image: Sequence[int]
) -> tuple[Conv, Tensor]:
    """`op` with the bias that gives each channel `target`'s mean, and its output then."""
    output = execute.apply(op, [inputs], image)
    shift = (target - output).mean((0, 2, 3))
    return replace(op, bias=op.bias + shift.numpy()), output.add_(shift[:, None, None])


def with_ridge(covariance: Tensor, damping: float) -> Tensor:
    variance = covariance.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-20
    return covariance + damping * variance * torch.eye(covariance.shape[1])


def _sample(op: Conv, inputs: Tensor, target: Tensor, least: int) -> tuple[Tensor, Tensor]:
    """At random output pixels: what the kernel sees, and `target`; each (groups, pixels, n)."""
    count, pixels = max(least, 12 * op.weight[0].size), (len(target), *target.shape[2:])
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
