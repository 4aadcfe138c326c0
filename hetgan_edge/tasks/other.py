"""Any other model that gives an image: low light, deblurring, dehazing, style, RGBA, frames.

A photo does not say what its output should be, so it is held to its float model, or to pairs.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.arrays import Example
from hetgan_edge.data.noise import NO_NOISE, PlainNoise
from hetgan_edge.images.pixels import Pixels, from_float, to_float
from hetgan_edge.tasks.task import Task, repeated_channels


class Other(Task):
    name = "other"
    has_references = False
    least_gain: ClassVar[float | None] = None
    baseline_name = "input"
    shortfall = "does not improve its input"

    @property
    def takes_photos(self) -> bool:
        return not self.signature.deep

    @property
    def photo_channels(self) -> int:
        return 3 if self.signature.deep or self.signature.channels > 2 else 1

    @property
    def photo_scale(self) -> int:
        return 1

    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        if self.signature.deep:
            parts = [
                np.full((*photo.shape[:2], each.channels), rng.random(), np.float32)
                if each.uniform
                else noise.add(repeated_channels(photo, each.channels), rng)
                for each in self.signature.inputs
            ]
            return np.dstack(parts), None
        given = noise.add(photo, rng, dtype)
        if given.shape[2] < self.signature.channels:
            given = np.dstack([given, from_float(_matte(photo), dtype)])
        return given, None

    def condition(self, noise: PlainNoise) -> str:
        return "as they are" if noise == NO_NOISE else str(noise)


class Improving(Other):
    """One that the user has not declared, and so must gain on the references that they give."""

    least_gain = Task.least_gain


def _matte(photo: Pixels) -> Pixels:
    """An alpha or a map with clear, opaque and soft parts, which do not follow the colours."""
    shapes = to_float(photo[::-1, ::-1]).mean(2, keepdims=True)
    return (0.6 + 0.5 * (shapes - shapes.mean()) / (shapes.std() + 1e-3)).clip(0, 1)
