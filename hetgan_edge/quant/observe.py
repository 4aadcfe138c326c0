"""What values each tensor takes on the calibration images."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hetgan_edge.graph.execute import apply, clamp, feed, walk
from hetgan_edge.graph.ir import Array, Graph, Node

SAMPLED_PIXELS = 8192

# An image is an outlier if it drives a tensor this many times as far as the median image does.
OUTLYING = 8


@dataclass(frozen=True, eq=False)
class Observed:
    """Each channel's extremes, which include zero, and a sample (pixels, channels) of values.

    `image_peaks` has each image's largest magnitude, as it was observed.
    """

    low: Array
    high: Array
    sample: Array
    image_peaks: Array

    def scaled(self, gains: Array) -> "Observed":
        return Observed(self.low * gains, self.high * gains, self.sample * gains, self.image_peaks)


@torch.no_grad()
def observe(graph: Graph, images: Tensor) -> dict[str, Observed]:
    def summarise(x: Tensor) -> Observed:
        rng = np.random.default_rng(0)
        rows = x.permute(0, 2, 3, 1).reshape(-1, x.shape[1])
        sample = rows[torch.from_numpy(rng.integers(len(rows), size=SAMPLED_PIXELS))]
        low, high = rows.amin(0).clamp(max=0), rows.amax(0).clamp(min=0)
        peaks = torch.maximum(x.amax((1, 2, 3)), -x.amin((1, 2, 3)))
        return Observed(low.numpy(), high.numpy(), sample.numpy(), peaks.numpy())

    def step(node: Node, inputs: list[Tensor]) -> Tensor:
        output = clamp(apply(node.op, inputs, images.shape[2:]), node.clamp)
        observed[node.output] = summarise(output)
        return output

    inputs = feed(graph, images)
    observed = {name: summarise(x) for name, x in inputs.items()}
    walk(graph, inputs, step)
    return observed


def outliers(observed: dict[str, Observed]) -> NDArray[np.bool_]:
    """For each image, whether it alone would set some tensor's range."""
    peaks = np.stack([seen.image_peaks for seen in observed.values()])
    usual = np.median(peaks, axis=1, keepdims=True)
    return np.any((peaks > OUTLYING * usual) & (usual > 0), axis=0)
