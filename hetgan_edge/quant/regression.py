"""Refitting a convolution, by ridge regression, to inputs that carry rounding errors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from hetgan_edge.graph import execute
from hetgan_edge.graph.ir import Array, Conv

COSTLY_SAMPLES = 24576


def refit(
    op: Conv, inputs: Tensor, target: Tensor, damping: float, samples: int
) -> tuple[Conv, Tensor]:
    """`op` with the weights that best give `target`, and each group's covariance of its inputs.

    The ridge, `damping` times the inputs' variance, pulls towards the weights that it has. Its bias
    is left to be `corrected`.
    """
    columns, wanted = (x - x.mean(1, keepdim=True) for x in _sample(op, inputs, target, samples))
    weight = in_groups(op, op.weight)
    covariance = (columns.mT @ columns).double()
    error = (columns.mT @ (wanted - columns @ weight.mT)).double()
    weight = weight + torch.linalg.solve(with_ridge(covariance, damping), error).mT
    return replace(op, weight=from_groups(op, weight)), covariance


def _phases(op: Conv) -> int:
    """Along a side. Each phase of a transposed convolution's output has taps of its own."""
    overlaps = op.transposed and not op.depthwise and min(op.span) > op.stride
    return op.stride if overlaps and op.dilation == (1, 1) else 1


def in_groups(op: Conv, weight: NDArray[Any]) -> Tensor:
    """As (groups, outputs, inputs), for the parts of `op` that can be fitted apart."""
    phases, (height, width) = _phases(op), weight.shape[2:]
    padded = F.pad(torch.from_numpy(weight), [0, -width % phases, 0, -height % phases])
    groups = [padded[..., y::phases, x::phases] for y, x in np.ndindex(phases, phases)]
    return torch.stack(groups).reshape(
        len(weight) if op.depthwise else phases**2, -1, groups[0][0].numel()
    )


def from_groups(op: Conv, groups: Tensor) -> Array:
    places = in_groups(op, np.arange(1, op.weight.size + 1).reshape(op.weight.shape))
    weight = torch.zeros(op.weight.size + 1)
    weight[places] = groups.float()
    return weight[1:].reshape(op.weight.shape).numpy()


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
    phases = _phases(op)
    parts = [_phase(op, inputs, target, least // phases, at) for at in np.ndindex(phases, phases)]
    if phases == 1:
        return parts[0]
    return torch.cat([seen for seen, _ in parts]), torch.cat([wanted for _, wanted in parts])


def _phase(
    op: Conv, inputs: Tensor, target: Tensor, least: int, first_taps: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    phases = _phases(op)
    count = max(least, 12 * op.weight[0].size // phases**2)
    pixels = len(target), *(side // phases for side in target.shape[2:])
    rng = np.random.default_rng(0)
    if count > max(COSTLY_SAMPLES, math.prod(pixels)):
        # A wide layer deep in a network has fewer pixels than it would ask for.
        places, count = list(np.indices(pixels).reshape(3, -1)), math.prod(pixels)
    else:
        places = [rng.integers(size, size=count) for size in pixels]
    n, y, x = (torch.from_numpy(place)[:, None, None] for place in places)
    y, x = (
        place * phases + (first - padding) % phases
        for place, first, padding in zip((y, x), first_taps, op.padding, strict=True)
    )
    rows, columns = (
        (first + torch.arange(0, k, phases)) * d
        for first, k, d in zip(first_taps, op.weight.shape[2:], op.dilation, strict=True)
    )
    if op.transposed:
        in_kernel = (rows[:, None] < op.span[0]) & (columns < op.span[1])
        # Output y reads input (y + padding - tap) / stride, where that is a whole number.
        rows, columns = y + op.padding[0] - rows[:, None], x + op.padding[1] - columns
        margin = max(op.span)
        padded = F.pad(inputs, [margin] * 4).permute(0, 2, 3, 1)
        hit = (rows % op.stride == 0) & (columns % op.stride == 0) & in_kernel
        seen = padded[n, rows // op.stride + margin, columns // op.stride + margin] * hit[..., None]
    else:
        padded = execute.pad_for(op, inputs).permute(0, 2, 3, 1)
        seen = padded[n, y * op.stride + rows[:, None], x * op.stride + columns]
    wanted = target.permute(0, 2, 3, 1)[n, y, x].reshape(count, -1)
    if op.depthwise:
        return seen.permute(3, 0, 1, 2).flatten(2).contiguous(), wanted.T[:, :, None].contiguous()
    return seen.permute(0, 3, 1, 2).reshape(1, count, -1), wanted[None]
