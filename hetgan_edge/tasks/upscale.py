"""An upscaler, whose inputs are photos shrunk with Pillow's bicubic filter."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.arrays import Example
from hetgan_edge.data.noise import PlainNoise
from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.tasks.task import Task


class Upscale(Task):
    name = "upscale"
    # One that is trained for looks can score 0.4 dB under bicubic, and work as it is meant to.
    least_gain = -0.99
    baseline_name = "enlarged input"
    shortfall = "is far below plain enlargement"

    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        scale = self.signature.scale
        height, width = (max(side // scale, 1) for side in photo.shape[:2])
        clean = pad_to(photo, scale, scale)[: height * scale, : width * scale]
        return noise.add(bicubic(clean, height, width), rng, dtype), clean

    def condition(self, noise: PlainNoise) -> str:
        return f"shrunk {self.signature.scale} times, {super().condition(noise)}"
