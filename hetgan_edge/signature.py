"""`Signature`: what a model takes and gives, from its graph to its card and its tiler."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hetgan_edge.records import Record

LARGEST_SCALE = 8

TaskName = Literal["denoise", "upscale", "raw", "other"]

# What lies past an image's border. Of the two mirrors, only "symmetric" repeats the last pixel.
Fill = Literal["zeros", "reflect", "replicate", "symmetric"]


class Input(Record):
    """One of a file's inputs. A `uniform` one has one value a channel for the whole image."""

    name: str
    channels: int = Field(ge=1)
    uniform: bool = False


SIGMA = Input(name="sigma", channels=1, uniform=True)


class Signature(Record):
    """The output's sides are `scale` times the first input's.

    Graphs, engines and data pass the inputs as one image, with their channels stacked in order.
    If `deep`, they are more than 8-bit pixels, so all files hold them as floats. Unless that is
    stated, all but grey and RGB photos are.
    """

    inputs: tuple[Input, ...] = Field(min_length=1)
    output_channels: int = Field(ge=1)
    scale: int = Field(default=1, ge=1, le=LARGEST_SCALE)
    deep: bool = False

    @model_validator(mode="after")
    def _deep_unless_photos(self) -> Self:
        if "deep" not in self.model_fields_set:
            object.__setattr__(self, "deep", not (self.maps_photos or self.takes_level))
        return self

    @classmethod
    def of(cls, channels: int, output_channels: int | None = None, scale: int = 1) -> Self:
        """Of a model with one input."""
        inputs = (Input(name="noisy", channels=channels),)
        return cls(inputs=inputs, output_channels=output_channels or channels, scale=scale)

    @classmethod
    def with_level(cls, channels: int) -> Self:
        return cls(inputs=(Input(name="noisy", channels=channels), SIGMA), output_channels=channels)

    @property
    def channels(self) -> int:
        """Of the first input."""
        return self.inputs[0].channels

    @property
    def stacked(self) -> tuple[int, int, int]:
        """The channels of all inputs and of the output, and the scale. Data needs no more."""
        return sum(each.channels for each in self.inputs), self.output_channels, self.scale

    @property
    def maps_photos(self) -> bool:
        """Whether it takes only a grey or RGB image, and gives the same channels."""
        return len(self.inputs) == 1 and self.channels == self.output_channels in (1, 3)

    @property
    def is_plain(self) -> bool:
        """Whether an app needs to know no more than its channels."""
        return self.maps_photos and self.scale == 1

    @property
    def has_extra_plane(self) -> bool:
        """Whether it takes one channel more than the grey or RGB image that it gives."""
        return self.stacked in ((2, 1, 1), (4, 3, 1)) and self.channels >= self.output_channels

    @property
    def takes_level(self) -> bool:
        """Whether that channel is one value for the whole image."""
        return self.has_extra_plane and self.inputs[-1].uniform

    def stored_as(self, deep: bool) -> Self:
        return self.model_copy(update={"deep": deep})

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
