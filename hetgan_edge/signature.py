"""`Signature`: what a model takes and gives, from its graph to its card and its tiler."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hetgan_edge.records import Record

LARGEST_SCALE = 8

Kind = Literal["denoiser", "upscaler", "noise level", "raw", "arrays"]

# Channels and scale: the same planes, RGB at twice their size, or that RGB not yet shuffled.
FROM_RAW = ((4, 1), (3, 2), (12, 1))


class Input(Record):
    """One of a file's inputs. A `uniform` one has one value a channel for the whole image."""

    name: str
    channels: int = Field(ge=1)
    uniform: bool = False


SIGMA = Input(name="sigma", channels=1, uniform=True)


class Signature(Record):
    """The output's sides are `scale` times the first input's.

    Graphs, engines and data pass the inputs as one image, with their channels stacked in order.
    """

    inputs: tuple[Input, ...] = Field(min_length=1)
    output_channels: int = Field(ge=1)
    scale: int = Field(1, ge=1, le=LARGEST_SCALE)

    @classmethod
    def of(cls, channels: int, output_channels: int | None = None, scale: int = 1) -> Self:
        """Of a model with one input. One channel more than it gives is a plane of noise level."""
        output_channels = output_channels or channels
        plane = (channels, output_channels, scale) in ((2, 1, 1), (4, 3, 1))
        inputs = Input(name="noisy", channels=channels - plane), SIGMA
        return cls(inputs=inputs[: 1 + plane], output_channels=output_channels, scale=scale)

    @property
    def channels(self) -> int:
        """Of the first input."""
        return self.inputs[0].channels

    @property
    def kind(self) -> Kind:
        others = [(each.channels, each.uniform) for each in self.inputs[1:]]
        if self.channels == self.output_channels in (1, 3):
            if not others:
                return "denoiser" if self.scale == 1 else "upscaler"
            if others == [(1, True)] and self.scale == 1:
                return "noise level"
        raw = self.channels == 4 and not others and (self.output_channels, self.scale) in FROM_RAW
        return "raw" if raw else "arrays"

    @property
    def deep(self) -> bool:
        """Whether its values are more than 8-bit pixels, so that all files hold them as floats."""
        return self.kind in ("raw", "arrays")

    def output_shape(self, height: int, width: int) -> tuple[int, int, int]:
        return height * self.scale, width * self.scale, self.output_channels

    def levelled(self, stacked: NDArray[Any]) -> NDArray[Any]:
        """A copy in which each uniform input has its first pixel's value everywhere."""
        planes = sum(each.channels for each in self.inputs if not each.uniform)
        return np.where(np.arange(stacked.shape[2]) < planes, stacked, stacked[0, 0])

    def __str__(self) -> str:
        inputs = " and ".join(
            f"{each.name} ({_count(each.channels, each.uniform)})" for each in self.inputs
        )
        size = f"{self.scale} times the size" if self.scale > 1 else "the same size"
        return f"{inputs} to {_count(self.output_channels)} at {size}"


def _count(channels: int, uniform: bool = False) -> str:
    return f"{channels} {'value' if uniform else 'channel'}{'s' * (channels > 1)}"
