"""What values each tensor takes on the calibration images."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph.execute import apply, clamp, walk
from hetgan_edge.graph.ir import Array, Graph, Node

SAMPLED_PIXELS = 8192


@dataclass(frozen=True, eq=False)
class Observed:
    """Each channel's extremes, which include zero, and a sample (pixels, channels) of values."""

    low: Array
    high: Array
    sample: Array

    def scaled(self, gains: Array) -> "Observed":
        return Observed(self.low * gains, self.high * gains, self.sample * gains)


@torch.no_grad()
def observe(graph: Graph, images: Tensor) -> dict[str, Observed]:
    rng = np.random.default_rng(0)

    def summarise(x: Tensor) -> Observed:
        rows = x.permute(0, 2, 3, 1).reshape(-1, x.shape[1])
        sample = rows[torch.from_numpy(rng.integers(len(rows), size=SAMPLED_PIXELS))]
        low, high = rows.amin(0).clamp(max=0), rows.amax(0).clamp(min=0)
        return Observed(low.numpy(), high.numpy(), sample.numpy())

    def step(node: Node, inputs: list[Tensor]) -> Tensor:
        output = clamp(apply(node.op, inputs, images.shape[2:]), node.clamp)
        observed[node.output] = summarise(output)
        return output

    observed = {graph.input: summarise(images)}
    walk(graph, images, step)
    return observed
