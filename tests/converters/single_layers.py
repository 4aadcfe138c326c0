"""Layers beyond those of the random networks, as people write them. Each keeps `C` channels."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from tests.random_models import C, conv, seq
from tests.support import Net


def of(function, **layers):
    return lambda: Net(function, **{name: make() for name, make in layers.items()})


def up(mode, **options):
    return lambda: seq(conv(stride=2), nn.Upsample(scale_factor=2, mode=mode, **options))


def lively(norm):
    nn.init.uniform_(norm.weight, 0.5, 1.5), nn.init.normal_(norm.bias, std=0.3)
    return norm


def standardised(x, axes):
    centred = x - x.mean(axes, True)
    return centred / (centred.pow(2).mean(axes, True) + 1e-6).sqrt()


def gelu_tanh(_, x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def squeeze_excite(m, x):
    gate = m.b(m.a(x.mean((2, 3))).relu()).sigmoid()
    return x * gate.view(-1, C, 1, 1).expand_as(x)


def keras_nearest(m, x):
    half = m.a(x).permute(0, 2, 3, 1)
    _, h, w, _ = half.shape
    tall = half.unsqueeze(2).repeat(1, 1, 2, 1, 1).reshape(1, 2 * h, w, C)
    return tall.unsqueeze(3).repeat(1, 1, 1, 2, 1).reshape(1, 2 * h, 2 * w, C).permute(0, 3, 1, 2)


def spatial_attention(m, x):
    coarse = F.max_pool2d(m.a(x), 3, 2)
    return x * F.interpolate(coarse, x.shape[2:], mode="bilinear").sigmoid()


def wavelet(m, x):
    even, odd = x[:, :, 0::2] / 2, x[:, :, 1::2] / 2
    return m.a(torch.cat([even[..., 0::2] + odd[..., 1::2], even[..., 1::2] - odd[..., 0::2]], 1))


def efficient_attention(m, x):
    pooled = F.adaptive_avg_pool2d(x, 1).squeeze(-1).transpose(-1, -2)
    return x * m.a(pooled).transpose(-1, -2).unsqueeze(-1).sigmoid()


LOCAL = {
    "wavelet": of(wavelet, a=lambda: nn.ConvTranspose2d(2 * C, C, 2, 2)),
    "unit length": of(lambda m, x: F.normalize(x, dim=1)),
    "split": of(lambda m, x: torch.mul(*m.a(x).chunk(2, 1)), a=lambda: conv(C, 2 * C)),
    "slice": of(lambda m, x: torch.cat([m.a(x[:, 2:5]), x[:, ::2]], 1), a=lambda: conv(3, 4)),
    "gather": of(lambda m, x: x[:, [3, 3, 0, 7, 1, 2, 6, 5]]),
    "pixel slices": of(
        lambda m, x: m.a(x[..., ::2, 1::2] - x[..., 1::2, ::2]), a=lambda: nn.Upsample(None, 2)
    ),
    "reflect": lambda: conv(padding_mode="reflect"),
    "wide reflect": lambda: seq(nn.ReflectionPad2d((3, 1, 0, 4)), nn.Conv2d(C, C, 5)),
    "replicate": lambda: conv(k=7, padding_mode="replicate"),
    "strided reflect": lambda: seq(conv(stride=2, padding_mode="reflect"), nn.Upsample(None, 2)),
    "unpadded": lambda: seq(nn.ZeroPad2d(2), nn.ReLU(), nn.MaxPool2d(3, 1), nn.Conv2d(C, C, 3)),
    "crop": of(lambda m, x: m.a(x)[..., 1:-3, 4:], a=lambda: nn.Conv2d(C, C, 3, padding=3)),
    "cropped transposed": of(
        lambda m, x: m.a(x)[..., :-1, :-1],
        a=lambda: seq(nn.AvgPool2d(2), nn.ConvTranspose2d(C, C, 3, 2)),
    ),
    "unpadded transposed": lambda: seq(
        nn.AvgPool2d(2), nn.ConvTranspose2d(C, C, 4, 2), nn.Conv2d(C, C, 3)
    ),
    "bilinear": up("bilinear"),
    "bilinear down": lambda: seq(nn.Upsample(None, 0.5, "bilinear"), nn.Upsample(None, 2)),
    "bicubic": up("bicubic"),
    "Keras's nearest": of(keras_nearest, a=lambda: conv(stride=2)),
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "mish": nn.Mish,
    "gelu": nn.GELU,
    "gelu by tanh": of(gelu_tanh),
    "hard-swish": nn.Hardswish,
    "division": of(lambda m, x: x / (1 + m.a(x).abs()), a=conv),
    "exp": of(lambda m, x: torch.maximum(x, 1 / (1 + (-x).exp()))),
    "dense": of(
        lambda m, x: m.a(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), a=lambda: nn.Linear(C, C)
    ),
    "layer norm": of(
        lambda m, x: m.a(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2),
        a=lambda: lively(nn.LayerNorm(C)),
    ),
    "layer norm, spelled out": of(lambda m, x: standardised(x, 1)),
    "rms norm": of(lambda m, x: x * torch.rsqrt((x * x).mean(1, True) + 1e-6)),
    "channel mean and maximum": of(
        lambda m, x: x * m.a(torch.cat([x.mean(1, True), x.amax(1, True)], 1)).sigmoid(),
        a=lambda: conv(2, 1),
    ),
}

GLOBAL = {
    "efficient attention": of(efficient_attention, a=lambda: nn.Conv1d(1, 1, 3, padding=1)),
    "mean of a flat view": of(lambda m, x: x - x.flatten(2).mean(2).view(1, C, 1, 1)),
    "deviation": of(lambda m, x: x * x.std((2, 3), False, True).sigmoid()),
    "channel attention": of(
        lambda m, x: x * m.a(F.adaptive_avg_pool2d(x, 1) + x.amax((2, 3), True)).sigmoid(),
        a=lambda: conv(k=1),
    ),
    "squeeze and excite": of(squeeze_excite, a=lambda: nn.Linear(C, 4), b=lambda: nn.Linear(4, C)),
    "mean by sides": of(lambda m, x: x - x.sum(3, True).sum(2, True) / (x.size(2) * x.size(3))),
    "pooled plane": of(
        lambda m, x: m.a(torch.cat([x, x.mean((2, 3), True).expand_as(x)], 1)),
        a=lambda: conv(2 * C),
    ),
    "instance norm": lambda: lively(nn.InstanceNorm2d(C, affine=True)),
    "instance norm, spelled out": of(lambda m, x: standardised(x, (2, 3))),
    "group norm": lambda: lively(nn.GroupNorm(2, C)),
    "aligned corners": up("bilinear", align_corners=True),
    "resize to a size": of(spatial_attention, a=lambda: nn.Conv2d(C, C, 3, 2)),
}
