"""The errors of int8 rounding, added in training so that a network learns to bear them."""

import math

import torch
from torch import Tensor


def random_bytes(like: Tensor) -> Tensor:
    """From -128 to 127, channels last. Eight come from each draw, which on a CPU is the cost."""
    count, channels, height, width = like.shape
    shape = count, height, width, math.ceil(channels / 8)
    # Apple's generator has only 32 bits in most versions of PyTorch, and refuses this range.
    words = torch.empty(shape, dtype=torch.int64, device="cpu" if like.is_mps else like.device)
    drawn = words.random_(-(2**63), None).view(torch.int8).to(like.device)
    return drawn.permute(0, 3, 1, 2)[:, :channels]


def roughened(x: Tensor, steps: float, signed: bool) -> Tensor:
    """`x` with the error of rounding to `steps` int8 steps of each channel's own range."""
    if not steps or not torch.is_grad_enabled():
        return x
    values = x.detach()
    ranges = values.amax((0, 2, 3), keepdim=True).relu()
    if signed:
        ranges = 2 * ranges.maximum(-values.amin((0, 2, 3), keepdim=True))
    return x.addcmul(random_bytes(x).to(x.dtype), ranges * (steps / 255 / 256))
