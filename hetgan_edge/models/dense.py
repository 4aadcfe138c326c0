"""The dense network (section 2 of its paper): v1, and v2 with separable dense layers."""

import torch
from torch import Tensor, nn

WIDTH = 64
GROWTH = 16
LAYERS_A_BLOCK = 4

# As in HetGAN, fixed gains that fold away let one learning rate suit every layer.
INPUT_GAIN = 4.0
RESIDUAL_GAIN = 0.03


def _dense_layer(inputs: int, separable: bool) -> nn.Sequential:
    convolutions = (
        [nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs), nn.Conv2d(inputs, GROWTH, 1)]
        if separable
        else [nn.Conv2d(inputs, GROWTH, 3, padding=1, bias=False)]
    )
    return nn.Sequential(*convolutions, nn.BatchNorm2d(GROWTH), nn.ReLU())


class DenseBlock(nn.Module):
    """Four dense layers, then a transition that also sees the network's first features."""

    def __init__(self, separable: bool, forward_first: bool) -> None:
        super().__init__()
        widths = [WIDTH + GROWTH * i for i in range(LAYERS_A_BLOCK + 1)]
        self.forward_first = forward_first
        self.layers = nn.ModuleList(_dense_layer(width, separable) for width in widths[:-1])
        self.transition = nn.Sequential(
            nn.Conv2d(widths[-1] + WIDTH * forward_first, WIDTH, 1, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(),
        )

    def forward(self, x: Tensor, first: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x)], 1)
        out: Tensor = self.transition(torch.cat([x, first], 1) if self.forward_first else x)
        return out


class DenseNetwork(nn.Module):
    """Maps a noisy image (N, C, H, W), 0 to 1, to the denoised one."""

    def __init__(
        self,
        channels: int = 1,
        blocks: int = 6,
        separable: bool = False,
        forward_first: bool = True,
    ) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, WIDTH, 3, padding=1, bias=False)
        self.blocks = nn.ModuleList(DenseBlock(separable, forward_first) for _ in range(blocks))
        self.last = nn.Conv2d(WIDTH, channels, 3, padding=1, bias=False)
        nn.init.zeros_(self.last.weight)
        # Kernels that sum to zero start out seeing detail and noise rather than brightness.
        with torch.no_grad():
            self.first.weight.sub_(self.first.weight.mean((2, 3), keepdim=True))

    def forward(self, noisy: Tensor) -> Tensor:
        x = first = self.first(noisy) * INPUT_GAIN
        for block in self.blocks:
            x = block(x, first)
        noise: Tensor = self.last(x)
        return noisy - noise.float() * RESIDUAL_GAIN
