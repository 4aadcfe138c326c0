"""A model of Bayer RAW, which takes four packed planes of linear light."""

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data import bayer
from hetgan_edge.data.arrays import Example
from hetgan_edge.data.noise import PlainNoise, SensorNoise
from hetgan_edge.data.stabiliser import Stabiliser, stabilised_pair
from hetgan_edge.images.pixels import Pixels, from_float
from hetgan_edge.tasks.task import Task

# Channels and scale: the same planes, RGB at twice their size, or that RGB not yet shuffled.
OUTPUTS = ((4, 1), (3, 2), (12, 1))


class Raw(Task):
    name = "raw"
    removes_noise = keeps_depth = True
    packing = 2

    @property
    def photo_channels(self) -> int:
        return 3

    @property
    def photo_scale(self) -> int:
        return self.packing

    @property
    def may_need_a_shuffle(self) -> bool:
        return self.signature.output_channels == 12

    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        planes = bayer.sensor_planes(photo := bayer.even(photo))
        return noise.add(planes, rng), self._as_output(photo) if self._develops else planes

    def baseline(self, given: Pixels) -> Pixels:
        return self._as_output(bayer.developed(given)) if self._develops else given

    @property
    def _develops(self) -> bool:
        return self.signature.output_channels != 4

    def _as_output(self, photo: Pixels) -> Pixels:
        return bayer.packed(photo) if self.signature.scale == 1 else photo


class StabilisedRaw(Raw):
    """Its planes come and go through `data.stabiliser`, so its files hold them in eight bits."""

    keeps_depth = False

    @property
    def is_clean(self) -> bool:
        """Also under noise so light that the transform keeps much of the input instead."""
        if not isinstance(self.noise, SensorNoise):
            return super().is_clean
        return Stabiliser(max(self.noise.shot), 0, 1).kept > 1 / 3

    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        planes = bayer.sensor_planes(bayer.even(photo))
        if not isinstance(noise, SensorNoise):
            return noise.add(shown := np.sqrt(planes), rng, dtype), shown
        noisy, clean = stabilised_pair(planes, noise, rng)
        return from_float(noisy, dtype), clean
