"""`Signature`: what a model takes and gives, from its graph to its card and its tiler."""

from typing import Literal, Self

from pydantic import Field

from hetgan_edge.records import Record

LARGEST_SCALE = 8

Kind = Literal["denoiser", "upscaler", "arrays"]


class Input(Record):
    """One of a file's inputs."""

    name: str
    channels: int = Field(ge=1)


class Signature(Record):
    """The output's sides are `scale` times the first input's."""

    inputs: tuple[Input, ...] = Field(min_length=1)
    output_channels: int = Field(ge=1)
    scale: int = Field(1, ge=1, le=LARGEST_SCALE)

    @classmethod
    def of(cls, channels: int, output_channels: int | None = None, scale: int = 1) -> Self:
        """Of a model with one input."""
        inputs = (Input(name="noisy", channels=channels),)
        return cls(inputs=inputs, output_channels=output_channels or channels, scale=scale)

    @property
    def channels(self) -> int:
        """Of the first input."""
        return self.inputs[0].channels

    @property
    def kind(self) -> Kind:
        if self.channels == self.output_channels in (1, 3):
            return "denoiser" if self.scale == 1 else "upscaler"
        return "arrays"

    def output_shape(self, height: int, width: int) -> tuple[int, int, int]:
        return height * self.scale, width * self.scale, self.output_channels

    def __str__(self) -> str:
        inputs = " and ".join(f"{each.name} ({_count(each.channels)})" for each in self.inputs)
        size = f"{self.scale} times the size" if self.scale > 1 else "the same size"
        return f"{inputs} to {_count(self.output_channels)} at {size}"


def _count(channels: int) -> str:
    return f"{channels} channel{'s' * (channels > 1)}"
