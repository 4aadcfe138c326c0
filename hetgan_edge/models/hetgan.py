"""The HetGAN generator (Table 1 and equations 1 and 2 of the paper)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetgan_edge.models.rounding_noise import roughened
from hetgan_edge.separable import depthwise

DILATIONS = (1, 2, 3, 2)

# Fixed gains bring the gradients and the residual near unit variance, so that one learning
# rate suits every layer. Both fold into the neighbouring kernels.
GRADIENT_GAIN = 6.0
RESIDUAL_GAIN = 0.03


def gradient_kernel(channels: int) -> Tensor:
    """Kernels (8C, C, 3, 3) that give each of the eight neighbours minus the centre pixel."""
    taps = torch.eye(9)
    differences = (taps - taps[4])[[0, 1, 2, 3, 5, 6, 7, 8]]
    return torch.einsum("ab,dt->adbt", torch.eye(channels), differences).reshape(-1, channels, 3, 3)


class Separable(nn.Module):
    """Pointwise convolution, dilated depthwise convolution, BatchNorm."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.pointwise = nn.Conv2d(width, width, 1, bias=False)
        self.depthwise = nn.Conv2d(width, width, 3, groups=width, bias=False)
        self.norm = nn.BatchNorm2d(width)
        nn.init.orthogonal_(self.pointwise.weight)
        # Starting near the identity lets the input reach the last layer from the first step.
        with torch.no_grad():
            self.depthwise.weight.mul_(0.5)[:, :, 1, 1] += 0.7

    def forward(self, x: Tensor, rounding: float = 0.0) -> Tensor:
        x, norm = roughened(self.pointwise(x), rounding, signed=True), self.norm
        if norm.training:
            normalised: Tensor = norm(depthwise(x, self.depthwise.weight, None, self.dilation))
            return normalised
        assert norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        kernel = self.depthwise.weight * gain[:, None, None, None]
        return depthwise(x, kernel, norm.bias - norm.running_mean * gain, self.dilation)


class GradientStem(nn.Module):
    """The first layer: neighbour gradients, pointwise and depthwise convolution, bias."""

    gradients: Tensor

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.register_buffer("gradients", gradient_kernel(channels), persistent=False)
        self.pointwise = nn.Conv2d(8 * channels, width, 1, bias=False)
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)

    def forward(self, image: Tensor, rounding: float = 0.0) -> Tensor:
        # The gradients followed by a 1x1 convolution are exactly one 3x3 convolution.
        mix = self.pointwise.weight.flatten(1) * GRADIENT_GAIN
        kernel = (mix @ self.gradients.flatten(1)).reshape(-1, *self.gradients.shape[1:])
        mixed = roughened(F.conv2d(image, kernel, padding=1), rounding, signed=True)
        features: Tensor = self.depthwise(mixed)
        return features


class DSDC(nn.Module):
    """Four separable layers, with a skip between the two of dilation 2."""

    def __init__(self, first: nn.Module, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([first, *(Separable(width, d) for d in DILATIONS[1:])])

    def forward(self, x: Tensor, rounding: float = 0.0) -> Tensor:
        def relu(values: Tensor) -> Tensor:
            return F.relu(roughened(values, rounding, signed=False))

        first, widen, widest, narrow = self.layers
        skip = relu(widen(relu(first(x, rounding)), rounding))
        # Added after the ReLU instead, the skip lets the whole branch die in training.
        return relu(narrow(relu(widest(skip, rounding)), rounding) + skip)


class HetGAN(nn.Module):
    """Maps a noisy image (N, C, H, W), 0 to 1, to the denoised one."""

    def __init__(self, channels: int = 3, blocks: int = 3, width: int = 96) -> None:
        super().__init__()
        firsts = [GradientStem(channels, width), *(Separable(width, 1) for _ in range(blocks - 1))]
        self.blocks = nn.ModuleList(DSDC(first, width) for first in firsts)
        self.rounding_noise = 0.0
        self.last = nn.Conv2d(width, channels, 3, padding=1)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)

    def forward(self, noisy: Tensor) -> Tensor:
        features = noisy
        for block in self.blocks:
            features = block(features, self.rounding_noise)
        residual: Tensor = self.last(features)
        return noisy + residual.float() * RESIDUAL_GAIN
