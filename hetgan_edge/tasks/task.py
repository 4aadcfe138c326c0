"""`Task`: what a model's inputs mean, how its examples are made, and what it has to beat."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from hetgan_edge.data.arrays import Example
from hetgan_edge.data.folders import Sample, read_planes
from hetgan_edge.data.noise import NO_NOISE, Noise, PlainNoise
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.signature import Signature, TaskName


@dataclass(frozen=True)
class Task(ABC):
    """`noise` is what examples that are made from photos get."""

    signature: Signature
    noise: Noise = NO_NOISE

    name: ClassVar[TaskName]
    # Whether a photo gives the right output as well as an input.
    has_references: ClassVar[bool] = True
    # If so, a pair's difference is its noise, and a clean photo leaves the model nothing to do.
    removes_noise: ClassVar[bool] = False
    # How many of a photo's pixels, along a side, one of the input's holds.
    packing: ClassVar[int] = 1
    # Whether the sum with its input is moved to the graph's very end, to keep that input's depth.
    keeps_depth: ClassVar[bool] = False
    # In dB over the baseline. A model that changes nothing gains less, even with int8's rounding.
    least_gain: ClassVar[float | None] = 0.01
    baseline_name: ClassVar[str] = "noisy input"
    shortfall: ClassVar[str] = "does not beat its noisy input"

    @abstractmethod
    def example(
        self, photo: Pixels, noise: PlainNoise, rng: np.random.Generator, dtype: DTypeLike
    ) -> Example:
        """The model's input, as `dtype` unless it is deep, and the right output if it is known."""

    @property
    def is_clean(self) -> bool:
        return self.noise == NO_NOISE

    @property
    def takes_photos(self) -> bool:
        """If not, its real inputs cannot be made from photos, and `example` only imitates them."""
        return True

    @property
    def photo_channels(self) -> int:
        return self.signature.channels

    @property
    def photo_scale(self) -> int:
        """How many times the input's side a photo's must be."""
        return self.signature.scale

    @property
    def may_need_a_shuffle(self) -> bool:
        """Whether its output's channels may be the pixels of a larger image."""
        return False

    def read_pair(self, pair: Sample) -> tuple[Pixels, Pixels]:
        assert pair.noisy
        clean = read_planes(pair.clean, self.signature.output_channels)
        return read_planes(pair.noisy, self.signature.channels), clean

    def given(self, noisy: Pixels, clean: Pixels) -> Pixels:
        """The model's input for a pair."""
        return noisy

    def baseline(self, given: Pixels) -> Pixels:
        """The output that needs no model: the first input, enlarged if need be."""
        signature = self.signature
        image = repeated_channels(given[..., : signature.channels], signature.output_channels)
        if signature.scale == 1:
            return image
        return bicubic(image, *signature.output_shape(*given.shape[:2])[:2])

    def condition(self, noise: PlainNoise) -> str:
        """What `example` does to a photo."""
        return "no noise" if noise == NO_NOISE else str(noise)


def repeated_channels(image: Pixels, channels: int) -> Pixels:
    """Its first `channels`, starting again if it runs out."""
    return image if image.shape[2] == channels else image[..., np.arange(channels) % image.shape[2]]
