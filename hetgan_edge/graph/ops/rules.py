"""What every operator must say about itself. Analyses and quantization ask, and assume nothing."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Pair = tuple[int, int]
Clamp = tuple[float, float]

# A number for each channel of a tensor. Channels that are tied must be rescaled alike.
Ids = NDArray[np.int64]
Ties = list[tuple[Ids, Ids]]

# A channel that is tied to this cannot be rescaled.
PINNED = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Shape:
    """A tensor's channels, and how many image pixels apart its samples are.

    A tensor is `ragged` once an unpadded strided window has let it be of any size.
    """

    channels: int
    spacing: float
    ragged: bool = False

    @property
    def pooled(self) -> bool:
        """Whether it has one sample for the whole image."""
        return math.isinf(self.spacing)


@dataclass(frozen=True)
class QParams:
    """A tensor's quantization parameters: the integer `q` stands for `scale * (q - zero_point)`.

    The values that it can then hold are its *grid*.
    """

    scale: float
    zero_point: int
    bits: Literal[8, 16] = 8

    @property
    def integers(self) -> Pair:
        """The lowest and the highest."""
        return -(1 << self.bits - 1), (1 << self.bits - 1) - 1

    @property
    def limits(self) -> Clamp:
        low, high = self.integers
        return (low - self.zero_point) * self.scale, (high - self.zero_point) * self.scale


@dataclass(frozen=True)
class ScaleRatio:
    """The limits of `factor` times an input's scale, over the output's scale, in XNNPACK.

    With `product`, the inputs' scales are multiplied rather than taken one at a time. With
    `whole_at`, the kernel rounds that many times the ratio to a whole number.
    """

    least: float
    most: float
    factor: float = 1.0
    product: bool = False
    whole_at: float | None = None


@dataclass(frozen=True)
class IntegerForm:
    """What an operator's int8 kernels require of its tensors' quantization parameters.

    One that `moves` values has the same on both sides. `output` is what it must give, if fixed,
    at 8 bits.
    """

    ratio: ScaleRatio | None = None
    moves: bool = False
    output: QParams | None = None


MOVES = IntegerForm(ScaleRatio(2.0**-7, 64.0), moves=True)


class Operator(ABC):
    @abstractmethod
    def shape(self, inputs: list[Shape]) -> Shape:
        """The output's channels and spacing."""

    @abstractmethod
    def size(self, inputs: list[Pair], image: Pair) -> Pair | None:
        """The output's height and width, or None if it cannot take inputs of these sizes."""

    @abstractmethod
    def reach(self, axis: int, first: int, last: int) -> Pair | None:
        """The first and last input samples that these output samples read along `axis`.

        None if that depends on the image's size, so that no halo can cover it.
        """

    @abstractmethod
    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        """The channels that must be rescaled alike for the function to stay the same."""

    @abstractmethod
    def integer_form(self) -> IntegerForm | None:
        """None if it has to run in float."""


def channel_by_channel(inputs: list[Ids], output: Ids) -> Ties:
    """The ties of an operator for which f(gain * x) = gain * f(x)."""
    return [(channels, output) for channels in inputs]


class Mover(Operator):
    """Moves or interpolates values within their channels, so one grid serves both sides."""

    def ties(self, inputs: list[Ids], output: Ids) -> Ties:
        return channel_by_channel(inputs, output)

    def integer_form(self) -> IntegerForm:
        return MOVES
