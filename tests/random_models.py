"""Seeded random image-to-image networks over the whole operator list."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from tests.support import Net, photo, with_noise

C = 8


def conv(inputs=C, outputs=C, k=3, d=1, **options):
    return nn.Conv2d(inputs, outputs, k, padding=d * (k // 2), dilation=d, **options)


def dead(channels):
    """Those channels never fire."""
    layer = conv()
    layer.bias.data[channels] = -50
    return nn.Sequential(layer, nn.ReLU())


def bias_only():
    layer = conv()
    layer.weight.data[0], layer.bias.data[0] = 0, 0.3
    return layer


def norm():
    layer = nn.BatchNorm2d(C)
    (
        layer.running_mean.normal_(0, 0.1),
        layer.running_var.uniform_(0.5, 2),
        layer.weight.data.normal_(),
    )
    return layer


def prelu():
    layer = nn.PReLU(C)
    layer.weight.data.uniform_(-0.3, 0.6)
    return layer


def seq(*layers):
    return nn.Sequential(*layers)


def nearest():
    return nn.Upsample(scale_factor=2)


BLOCKS = {
    "dense": lambda: seq(conv(), nn.ReLU()),
    "separable": lambda: seq(conv(k=1), conv(d=3, groups=C), norm(), nn.ReLU()),
    "grouped": lambda: seq(conv(groups=2), conv(C, 2 * C, groups=C), conv(2 * C, k=1)),
    "oblong": lambda: nn.Conv2d(C, C, (1, 5), padding=(0, 2)),
    "even kernel": lambda: seq(nn.ZeroPad2d((1, 2, 2, 1)), nn.Conv2d(C, C, 4)),
    "norm after relu": lambda: seq(nn.ReLU(), norm(), conv()),
    "relu6": lambda: seq(conv(), nn.ReLU6()),
    "clip": lambda: seq(conv(), nn.Hardtanh(-0.1, 0.2), conv(), nn.Hardtanh(0.02, 0.5)),
    "leaky": lambda: seq(conv(), nn.LeakyReLU(0.1)),
    "prelu": lambda: seq(conv(), prelu()),
    "residual": lambda: Net(lambda m, x: (x + 0.5 * m.a(x)).relu(), a=conv()),
    "difference": lambda: Net(lambda m, x: 0.2 - (x - m.a(x)) / 2, a=conv()),
    "gate": lambda: Net(lambda m, x: x * m.a(x).sigmoid(), a=conv()),
    "mask": lambda: Net(lambda m, x: m.a(x).sigmoid() * x, a=conv(C, 1)),
    "concat": lambda: Net(
        lambda m, x: m.b(torch.cat([x, m.a(x).relu(), x], 1)), a=conv(), b=conv(3 * C)
    ),
    "mixed concat": lambda: Net(
        lambda m, x: m.b(torch.cat([m.a(x).sigmoid(), x], 1)), a=conv(), b=conv(2 * C)
    ),
    "noise map": lambda: Net(
        lambda m, x: m.a(torch.cat([x, torch.full((1, 1, *x.shape[2:]), 0.1)], 1)), a=conv(C + 1)
    ),
    "strided": lambda: seq(conv(stride=2), nn.ConvTranspose2d(C, C, 4, 2, 1), nn.ReLU()),
    "strided and dilated": lambda: seq(conv(d=2, stride=2), nn.ConvTranspose2d(C, C, 3, 2, 1, 1)),
    "thirds": lambda: seq(nn.Conv2d(C, C, 3, 3, groups=C), nn.ConvTranspose2d(C, C, 3, 3)),
    "flat transposed": lambda: nn.ConvTranspose2d(C, C, 3, 1, 1),
    "transposed into concat": lambda: Net(
        lambda m, x: m.c(torch.cat([m.b(F.max_pool2d(x, 2)).relu(), m.a(x)], 1)),
        a=conv(),
        b=nn.ConvTranspose2d(C, C, 2, 2),
        c=conv(2 * C),
    ),
    "shuffles": lambda: seq(
        nn.PixelUnshuffle(2), conv(4 * C, 4 * C, k=1), nn.ReLU(), nn.PixelShuffle(2)
    ),
    "average": lambda: seq(nn.AvgPool2d(2), conv(), nearest(), nn.AvgPool2d(3, 1, 1)),
    "maximum": lambda: seq(nn.MaxPool2d(3, 1, 1), nn.ReLU(), nn.MaxPool2d(3, 2, 1), nearest()),
    "dead channels": lambda: dead(slice(0, 3)),
    "dead tensor": lambda: Net(lambda m, x: x + m.a(x), a=dead(slice(None))),
    "bias only": bias_only,
}

# Each with the spread of the body's output that moves the image by about 12 levels.
ENDINGS = (
    (lambda m, x: x - 0.3 * m.body(x), 0.16),
    (lambda m, x: (x + 0.3 * m.body(x)).clamp(0, 1), 0.16),
    (lambda m, x: m.body(x * 2 - 1).sigmoid(), 0.2),
    (lambda m, x: (m.body(x) + 0.3).clamp(0, 0.6), 0.05),
)


@torch.no_grad()
def standardise(network, layer, channels, spread):
    """Centre each channel that `layer` gives on a photo, and bring it to this deviation.

    As initialised, biases drown the signal and a network's output is nearly constant.
    """
    outputs = []
    hook = layer.register_forward_hook(lambda _, __, output: outputs.append(output))
    network(torch.from_numpy(with_noise(photo(48, 48))).permute(2, 0, 1)[None, :channels] / 255)
    hook.remove()
    deviation, mean = torch.std_mean(outputs[0], (0, 2, 3))
    layer.weight *= (spread / deviation)[:, None, None, None]
    layer.bias.copy_((layer.bias - mean) * spread / deviation)


def around(blocks, channels=3, ending=0):
    """A network whose output depends on `blocks`, which take and give `C` channels."""
    function, spread = ENDINGS[ending]
    body = seq(conv(channels), *blocks, conv(C, channels))
    network = Net(function, body=body).eval()
    standardise(network, body[0], channels, 1.0)
    standardise(network, body[-1], channels, spread)
    return network


def block_names(seed, blocks=2):
    """Consecutive seeds go through every block."""
    names = list(BLOCKS)
    random.Random(seed * blocks // len(names)).shuffle(names)
    return [names[(seed * blocks + i) % len(names)] for i in range(blocks)]


def random_model(seed, blocks=2):
    """The module and its channels."""
    torch.manual_seed(seed)
    chosen = [BLOCKS[name]() for name in block_names(seed, blocks)]
    channels = 1 if seed % 3 == 0 else 3
    return around(chosen, channels, seed % len(ENDINGS)), channels
