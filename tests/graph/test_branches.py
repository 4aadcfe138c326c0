"""Linear branches become one convolution, where that is exact and no dearer."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph.geometry import macs_per_pixel
from tests.converters.bounds import pytorch
from tests.support import Net, distance, execute, export, photo

PHOTO = photo(20, 28)


def conv(size=3, inputs=8, outputs=8, **options):
    padding = tuple(side // 2 for side in np.broadcast_to(size, 2).tolist())
    return nn.Conv2d(inputs, outputs, size, **{"padding": padding} | options)


def read(block):
    module = nn.Sequential(conv(inputs=3), nn.ReLU(), block, nn.ReLU(), conv(outputs=3))
    graph = read_onnx(export(module), "m")
    assert distance(execute(graph, PHOTO.astype(np.float32) / 255), pytorch(module, PHOTO)) < 1e-5
    return graph


def summed(*branches):
    return Net(
        lambda m, x: sum((b(x) for b in m.all[1:]), m.all[0](x)), all=nn.ModuleList(branches)
    )


def weak():
    layer = conv()
    layer.weight.data *= 0.1
    return layer


MERGED = {
    "RepVGG": lambda: summed(conv(), conv(1), nn.Identity()),
    "asymmetric": lambda: summed(conv(), conv((1, 3)), conv((3, 1))),
    "ECB": lambda: summed(
        conv(),
        nn.Sequential(conv(1, outputs=16, padding=1), conv(inputs=16, padding=0)),
        nn.Sequential(conv(1, bias=False), conv(groups=8)),
    ),
    "SPAN": lambda: Net(
        lambda m, x: m.body(F.pad(x, (1, 1, 1, 1))) - m.skip(x),
        body=nn.Sequential(conv(1, 8, 16), conv(3, 16, 16, padding=0), conv(1, 16, 8)),
        skip=conv(1),
    ),
    "depthwise": lambda: summed(conv(5, groups=8), conv(groups=8), nn.Identity()),
}
KEPT = {
    "a bias before padding": lambda: nn.Sequential(conv(1, outputs=16), conv(inputs=16)),
    "padding between two windows": lambda: nn.Sequential(conv(3, 8, 32), conv(3, 32, 8)),
    "a bottleneck": lambda: nn.Sequential(conv(outputs=2), conv(1, inputs=2)),
    "a cross": lambda: summed(conv((1, 5)), conv((5, 1))),
    "a faint branch beside a skip": lambda: summed(weak(), nn.Identity()),
    "a branch that is not linear": lambda: summed(conv(), nn.Sequential(conv(), nn.ReLU())),
}


@pytest.mark.parametrize("name", MERGED | KEPT)
def test_a_block_is_one_layer_only_where_that_gains(name):
    torch.manual_seed(0)
    assert (len(read((MERGED | KEPT)[name]()).nodes) == 3) == (name in MERGED)


def test_random_linear_blocks_keep_their_function_and_get_no_dearer():
    rng = np.random.default_rng(0)

    def block(depth):
        if not depth or rng.random() < 0.2:
            size, groups = tuple(rng.choice([1, 1, 3, 5], 2).tolist()), int(rng.choice([1, 8]))
            return conv(size, groups=groups, bias=rng.random() < 0.5)
        parts = [block(depth - 1) for _ in range(2)]
        return rng.choice([summed, nn.Sequential])(*parts, *[nn.Identity()] * rng.integers(2))

    for seed in range(12):
        torch.manual_seed(seed)
        module = block(2)
        weights = sum(p.numel() for p in module.parameters() if p.ndim > 1)
        assert macs_per_pixel(read(module)) <= weights + 2 * 3 * 8 * 9


def test_strided_branches_merge():
    block = nn.Sequential(
        summed(conv(stride=2), conv(1, stride=2)), nn.ReLU(), nn.Upsample(None, 2)
    )
    assert not any(len(node.inputs) > 1 for node in read(block).nodes)
