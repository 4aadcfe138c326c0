"""A small denoiser for each kind of attention, written as its paper's code writes it."""

import torch
import torch.nn.functional as F
from torch import nn


class Denoiser(nn.Module):
    def __init__(self, block, width):
        super().__init__()
        self.head = nn.Conv2d(3, width, 3, padding=1)
        self.block = block
        self.tail = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, 3, 3, padding=1)
        )

    def forward(self, x):
        features = self.head(x).relu()
        return x + self.tail(features + self.block(features))


class BetweenChannels(nn.Module):
    """Restormer's."""

    def __init__(self, width, heads=2):
        super().__init__()
        self.heads, self.temperature = heads, nn.Parameter(torch.ones(heads, 1, 1))
        self.qkv = nn.Conv2d(width, 3 * width, 1)
        self.local = nn.Conv2d(3 * width, 3 * width, 3, padding=1, groups=3 * width)
        self.project = nn.Conv2d(width, width, 1)

    def forward(self, x):
        n, c, h, w = x.shape
        parts = self.local(self.qkv(x)).chunk(3, 1)
        q, k, v = (part.reshape(n, self.heads, -1, h * w) for part in parts)
        scores = F.normalize(q, dim=-1) @ F.normalize(k, dim=-1).transpose(-2, -1)
        return self.project(((scores * self.temperature).softmax(-1) @ v).reshape(n, c, h, w))


class InWindows(nn.Module):
    """SwinIR's, with shifted windows, their mask and a positional bias."""

    def __init__(self, width, heads=2, side=4):
        super().__init__()
        self.heads, self.side = heads, side
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.bias = nn.Parameter(0.1 * torch.randn(heads, side**2, side**2))

    def windows(self, x):
        n, h, w, c = x.shape
        cut = x.view(n, h // self.side, self.side, w // self.side, self.side, c)
        return cut.transpose(2, 3).reshape(-1, self.side**2, c)

    def forward(self, x):
        (n, c, h, w), side, shift = x.shape, self.side, self.side // 2
        regions = 2 * (torch.arange(h) >= h - shift)[:, None] + (torch.arange(w) >= w - shift)
        regions = self.windows(regions[None, :, :, None])
        mask = -100.0 * (regions != regions.transpose(1, 2))
        tokens = self.norm(x.flatten(2).transpose(1, 2)).view(n, h, w, c)
        tokens = self.windows(tokens.roll((-shift, -shift), (1, 2)))
        q, k, v = (
            self.qkv(tokens)
            .view(-1, side**2, 3, self.heads, c // self.heads)
            .permute(2, 0, 3, 1, 4)
        )
        scores = (q * q.shape[-1] ** -0.5) @ k.transpose(-2, -1) + self.bias
        scores = (scores.view(n, -1, *scores.shape[1:]) + mask[:, None]).view(scores.shape)
        mixed = self.project((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        joined = mixed.view(n, h // side, w // side, side, side, c).transpose(2, 3)
        return joined.reshape(n, h, w, c).roll((shift, shift), (1, 2)).permute(0, 3, 1, 2)


class BetweenBranches(nn.Module):
    """MIRNet's selective fusion."""

    def __init__(self, width):
        super().__init__()
        self.branches = nn.ModuleList(nn.Conv2d(width, width, 3, 1, d, d) for d in (1, 2))
        self.choose = nn.Sequential(nn.Conv2d(width, 8, 1), nn.ReLU(), nn.Conv2d(8, 2 * width, 1))

    def forward(self, x):
        both = torch.stack([branch(x).relu() for branch in self.branches], 1)
        weights = self.choose(both.sum(1).mean((2, 3), keepdim=True))
        return (both * weights.view(len(x), 2, -1, 1, 1).softmax(1)).sum(1)


def channel_attention(width=16):
    return Denoiser(BetweenChannels(width), width)


def window_attention(width=16):
    return Denoiser(InWindows(width), width)


def branch_attention(width=16):
    return Denoiser(BetweenBranches(width), width)
