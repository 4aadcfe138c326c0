"""How large each tensor gets, on usual images and on the most extreme ones."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute
from hetgan_edge.graph.ir import Graph, Node, Pair
from hetgan_edge.graph.ops.resampling import Reduce

# As many as there are corners of the RGB cube.
COLOURS = 8
BATCH = 4


@dataclass(frozen=True)
class Peak:
    """The largest magnitude on any image, before the node's clamp, and that on a `usual` image.

    For a mean or a sum, `total` is the most that its running sum can reach.
    """

    largest: float
    usual: float
    total: float = 0.0


@torch.no_grad()
def measure_peaks(graph: Graph, patches: Tensor, tile: Pair) -> dict[str, Peak]:
    """On `patches` and their `extremes`. A mean of the image is taken to be of a whole `tile`."""
    sizes, images = graph.sizes(tile), torch.cat([patches, extremes(graph, patches)])
    assert sizes
    peaks = {name: list[float]() for name in graph.shapes}
    totals = dict.fromkeys(graph.shapes, 0.0)

    def operate(node: Node, inputs: list[Tensor]) -> Tensor:
        op, source = node.op, node.inputs[0]
        output = execute.apply(op, inputs, images.shape[2:])
        peaks[node.output] += _magnitudes(output)
        if isinstance(op, Reduce) and op.kind != "max":
            count = math.prod((1, *sizes[source], inputs[0].shape[1])[n] for n in op.axes(True))
            # Values of one sign may all be added before any of the other.
            for signed in inputs[0].clamp(min=0), inputs[0].clamp(max=0):
                means = signed.mean(op.axes(channels_last=False), True)
                totals[node.output] = max(totals[node.output], count * max(_magnitudes(means)))
        return output

    peaks |= {name: _magnitudes(x) for name, x in execute.feed(graph, images).items()}
    for batch in torch.split(images, BATCH):
        execute.simulate(graph, batch, operate, execute.fake_quantizer(graph))
    return {
        name: Peak(max(each), float(np.median(each[: len(patches)])), totals[name])
        for name, each in peaks.items()
    }


def _magnitudes(x: Tensor) -> list[float]:
    """Each image's largest. A NaN, as of 0 / 0 on a black image, is no matter of range."""
    return x.abs().nan_to_num(0.0, math.inf).amax((1, 2, 3)).tolist()


def extremes(graph: Graph, patches: Tensor) -> Tensor:
    """Black, white and saturated colours: flat, and meeting in edges, lines, dots and noise.

    Values for the whole image, such as a noise level, stay those of `patches`.
    """
    planes = sum(each.channels for each in graph.inputs.values() if not each.uniform)
    height, width = patches.shape[2:]
    y, x = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    colours = (torch.arange(COLOURS)[:, None] >> torch.arange(planes) % 3 & 1).bool()
    flat = colours[:, :, None, None].expand(-1, -1, height, width)
    dots = (x % 16 == 7) & (y % 16 == 7)
    masks = [x < width // 2, x % 2 == 0, y % 2 == 0, dots, ~dots]
    masks += [(x // side + y // side) % 2 == 0 for side in (1, 2, 8)]
    generator = torch.Generator().manual_seed(0)
    blocks = torch.randint(2, (2, planes, height, width), generator=generator).bool()
    grey = torch.stack(masks)[:, None].expand(-1, planes, -1, -1)
    lit = torch.cat([flat, grey, blocks, blocks[:, :, y // 5, x // 5]])
    black, white = torch.zeros(1), torch.ones(1)
    if graph.deep:  # Its range is known only from the data.
        black, white = (
            end(patches[:, :planes], (0, 2, 3), True) for end in (torch.amin, torch.amax)
        )
    images = patches[torch.arange(len(lit)) % len(patches)]
    images[:, :planes] = torch.where(lit, white, black)
    return images
