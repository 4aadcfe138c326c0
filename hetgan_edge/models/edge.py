"""The edge family: a U-Net of dense convolutions that never works at full resolution.

It needs only convolution, transposed convolution and add, which XNNPACK, the GPU back end and the
NPU plug-ins all take. `docs/performance.md` has the measurements behind its shape.

Every inner tensor is clamped, which int8 does for free, and training adds the noise that rounding
will. So the network learns to fill its int8 ranges, and PTQ costs it little.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hetgan_edge.models.rounding_noise import random_bytes
from hetgan_edge.models.symmetry import make_symmetric

# As in HetGAN, fixed gains that fold away let one learning rate suit every layer. The hidden gain
# gives ReLU6, which runtimes fuse, the same int8 step as the other tensors.
INPUT_GAIN = 4.0
HIDDEN_GAIN = 3.0
RESIDUAL_GAIN = 0.1

# In int8 steps. Rounding is 1; the rest stands for the rounding of weights.
ROUNDING_NOISE = 1.5

# Shares of the learning rate. A coarser level sees a quarter as many places in each patch; at the
# full rate its weights drift until its channels saturate or die.
COARSER_RATE = 0.35
BIAS_RATE = 0.3


class Limit(nn.Module):
    def __init__(self, low: float = -1.0, high: float = 1.0, gain: float = 1.0) -> None:
        super().__init__()
        self.low, self.high, self.gain, self.rounding_noise = low, high, gain, ROUNDING_NOISE
        self.rounding_offset = 0.0

    def forward(self, x: Tensor) -> Tensor:
        """Clamps `x` times `gain`, and undoes the gain. In training it overwrites `x`."""
        if self.training:
            limited: Tensor = _NoisyClamp.apply(
                x,
                self.low / self.gain,
                self.high / self.gain,
                self.rounding_noise,
                self.rounding_offset,
            )
            return limited
        if self.gain == 1:
            return nn.functional.hardtanh(x, self.low, self.high)
        return nn.functional.hardtanh(x * self.gain, self.low, self.high) * (1 / self.gain)


class _NoisyClamp(torch.autograd.Function):
    """Rounding noise and a clamp, in place: on a CPU, copies would cost a tenth of a step."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, low: float, high: float, noise: float, offset: float
    ) -> Tensor:
        unit = (high - low) / 255 / 256
        x.add_(random_bytes(x), alpha=noise * unit)
        if offset:  # A channel that varies by less than a step rounds the same way everywhere.
            x.add_(random_bytes(x[:, :, :1, :1]), alpha=offset * unit)
        x.clamp_(low, high)
        context.mark_dirty(x)
        context.save_for_backward(x)
        context.limits = low, high
        return x

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None, None]:
        inside = torch.ops.aten.hardtanh_backward(gradient, *context.saved_tensors, *context.limits)
        return inside, None, None, None, None


class Block(nn.Module):
    """Two 3x3 convolutions round a ReLU or, if `pointwise`, one 3x3 and then two 1x1.

    The second form reaches half as far, and affords far more ReLUs for the same work.
    """

    def __init__(self, width: int, hidden: int, pointwise: bool) -> None:
        super().__init__()
        side = 1 if pointwise else 3
        self.gather = nn.Conv2d(width, width, 3, padding=1) if pointwise else None
        self.widen = nn.Conv2d(width, hidden, side, padding=side // 2)
        self.narrow = nn.Conv2d(hidden, width, side, padding=side // 2)
        self.relu, self.limit = Limit(0, 6, HIDDEN_GAIN), Limit()

    def forward(self, x: Tensor) -> Tensor:
        gathered = self.limit(self.gather(x)) if self.gather else x
        hidden = self.relu(self.widen(gathered))
        out: Tensor = self.limit(x + self.limit(self.narrow(hidden)))
        return out


class Detour(nn.Module):
    """Adds what the coarser levels make of its input."""

    def __init__(
        self, widths: Sequence[int], hidden: Sequence[int], blocks: Sequence[int], pointwise: bool
    ) -> None:
        super().__init__()
        self.down = nn.Conv2d(widths[0], widths[1], 2, 2)
        self.level = level(widths[1:], hidden[1:], blocks[1:], pointwise)
        self.up = nn.ConvTranspose2d(widths[1], widths[0], 2, 2)
        self.limit = Limit()

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.level(self.limit(self.down(x)))
        out: Tensor = self.limit(x + self.limit(self.up(coarse)))
        return out


def level(
    widths: Sequence[int], hidden: Sequence[int], blocks: Sequence[int], pointwise: bool
) -> nn.Sequential:
    """The blocks of one scale, with the coarser scales after the first half of them."""
    layers: list[nn.Module] = [Block(widths[0], hidden[0], pointwise) for _ in range(blocks[0])]
    if len(widths) > 1:
        layers.insert(blocks[0] // 2, Detour(widths, hidden, blocks, pointwise))
    return nn.Sequential(*layers)


class Edge(nn.Module):
    """Maps a noisy image (N, C, H, W), 0 to 1, to the denoised one.

    Each list has an entry a level, from half size down. Sides must divide by 2 for each level.
    """

    def __init__(
        self,
        channels: int,
        widths: Sequence[int],
        hidden: Sequence[int],
        blocks: Sequence[int],
        block: str = "plain",
    ) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, widths[0], 4, 2, 1)
        self.limit = Limit()
        self.level = level(widths, hidden, blocks, block == "pointwise")
        self.last = nn.ConvTranspose2d(widths[0], channels, 4, 2, 1)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)
        # Kernels that sum to zero start out seeing detail and noise rather than brightness.
        with torch.no_grad():
            self.first.weight.sub_(self.first.weight.mean((2, 3), keepdim=True))
        make_symmetric(self)

    def set_rounding_noise(self, steps: float, offset: float = 0.0) -> None:
        for module in self.modules():
            if isinstance(module, Limit):
                module.rounding_noise, module.rounding_offset = steps, offset

    def rate_share(self, parameter: str) -> float:
        *path, layer, kind = parameter.split(".")
        depth = max(path.count("level") - 1, 0) + (layer in ("down", "up"))
        return COARSER_RATE**depth * (BIAS_RATE if kind == "bias" else 1)

    def forward(self, noisy: Tensor) -> Tensor:
        residual: Tensor = self.last(self.level(self.limit(self.first(noisy) * INPUT_GAIN)))
        return noisy + residual.float() * RESIDUAL_GAIN
