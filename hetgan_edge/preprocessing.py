"""`Preprocessing`: how a source model's numbers stand for pixels, going in and coming out."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, model_validator

from hetgan_edge.records import Record

Array = NDArray[Any]
Affine = tuple[Array, Array]  # a matrix and a shift, from RGB of 0 to 1
Prediction = Literal["image", "noise", "correction"]

# JPEG's form of BT.601: full range, with chroma centred on a half.
YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
LARGEST_VALUE = 1e6

FLAGS = {
    "range": "--range",
    "output_range": "--output-range",
    "mean": "--mean",
    "std": "--std",
    "ycbcr": "--ycbcr",
    "bgr": "--bgr",
    "predicts": "--predicts",
}


def _numbers(given: Any, separator: str) -> tuple[float, ...]:
    try:
        parts = given.split(separator) if isinstance(given, str) else np.ravel(given).tolist()
        numbers = tuple(map(float, parts))
    except (TypeError, ValueError):
        return ()
    return numbers if all(abs(number) <= LARGEST_VALUE for number in numbers) else ()


def _range(given: Any) -> str:
    ends = _numbers(given, ":")
    if len(ends) != 2 or not ends[1] - ends[0] >= 1 / LARGEST_VALUE:
        raise ValueError("must be LOW:HIGH, the values of black and white, such as -1:1")
    return ":".join(f"{end + 0:.9g}" for end in ends)


def _by_channel(given: Any) -> tuple[float, ...]:
    if len(values := _numbers(given, ",")) not in (1, 3):
        raise ValueError("must be one number, or three as R,G,B")
    return values


Range = Annotated[str, BeforeValidator(_range)]
ByChannel = Annotated[tuple[float, ...], BeforeValidator(_by_channel)]


class Preprocessing(Record):
    """The input is made in this order: `ycbcr`, `range`, `mean` and `std`, and then `bgr`.

    The output is in the same terms or, with `output_range`, in that range and not normalised.
    A model that `predicts` noise gives what to subtract, and a correction what to add.
    """

    range: Range = "0:1"
    predicts: Prediction = "image"
    bgr: bool = False
    output_range: Range | None = None
    mean: ByChannel | None = None
    std: ByChannel | None = None
    ycbcr: bool = False

    @model_validator(mode="after")
    def _can_be_undone(self) -> Self:
        if self.std and min(self.std) < 1 / LARGEST_VALUE:
            raise ValueError("std must be above 0")
        return self

    def to_input(self, channels: int) -> Affine:
        return self._affine(channels, self.range, self.mean or 0.0, self.std or 1.0)

    def to_output(self, channels: int) -> Affine:
        if self.output_range is None:
            return self.to_input(channels)
        return self._affine(channels, self.output_range, 0.0, 1.0)

    def from_output(self, channels: int) -> Affine:
        """From the output to the image or, if it `is_residual`, to what is added to the input."""
        matrix, shift = self.to_output(channels)
        back = np.linalg.inv(matrix)
        if not self.is_residual:
            return back, -back @ shift
        return -back if self.predicts == "noise" else back, np.zeros(channels)

    @property
    def is_residual(self) -> bool:
        return self.predicts != "image"

    @property
    def gain(self) -> float:
        """How many of the input's units lie between black and white. A noise level is in them."""
        low, high = _numbers(self.range, ":")
        return (high - low) / (math.fsum(self.std) / len(self.std) if self.std else 1)

    def moved(self, share: float) -> Self:
        """With its ranges this share of themselves higher."""

        def higher(span: str) -> str:
            low, high = _numbers(span, ":")
            return _range(np.array([low, high]) + share * (high - low))

        output_range = self.output_range and higher(self.output_range)
        return self.model_copy(update={"range": higher(self.range), "output_range": output_range})

    def _affine(self, channels: int, span: str, mean: Any, std: Any) -> Affine:
        low, high = _numbers(span, ":")
        matrix, shift = np.eye(channels), np.zeros(channels)
        if self.ycbcr:
            matrix, shift = YCBCR, np.array([0, 0.5, 0.5])
        matrix = matrix * (high - low) / np.reshape(std, (-1, 1))
        shift = (shift * (high - low) + low - mean) / std
        return (matrix[::-1], shift[::-1]) if self.bgr else (matrix, shift)

    @property
    def flags(self) -> str:
        """What declares it to `convert`."""
        used = self.model_dump(exclude_defaults=True)
        return " ".join(
            flag if used[key] is True else f"{flag}={_listed(used[key])}"
            for key, flag in FLAGS.items()
            if key in used
        )

    def __str__(self) -> str:
        mean, std = _listed(self.mean or (0,)), _listed(self.std or (1,))
        ways = {
            f"takes pixels from {self.range.replace(':', ' to ')}": self.range != "0:1",
            f"takes pixels normalised by mean {mean} and std {std}": self.mean or self.std,
            "takes YCbCr": self.ycbcr,
            "takes BGR": self.bgr,
            f"gives pixels from {(self.output_range or '').replace(':', ' to ')}": (
                self.output_range
            ),
            f"predicts the {self.predicts}": self.is_residual,
        }
        return " and ".join(way for way, held in ways.items() if held) or "takes pixels from 0 to 1"


def _listed(value: str | tuple[float, ...]) -> str:
    return value if isinstance(value, str) else ",".join(f"{number:g}" for number in value)


PLAIN = Preprocessing()
