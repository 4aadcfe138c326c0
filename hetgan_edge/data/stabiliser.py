"""The generalised Anscombe transform, which makes a sensor's noise alike at every brightness.

A RAW model behind it needs to know no camera, and eight bits are enough for its input.
`docs/raw.md` has the formulas for an app.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field

from hetgan_edge.data.noise import SensorNoise
from hetgan_edge.images.pixels import Floats
from hetgan_edge.records import Record


class Transform(Record):
    """In sigmas of noise: how far a file's 0 is below black, and the least that 0 to 1 may span.

    `own_error` is about what the model changes in a clean image, on its scale of 0 to 1.
    """

    kind: Literal["anscombe"] = "anscombe"
    below_black: float = Field(default=3.0, ge=0)
    least_span: float = Field(default=12.0, gt=0)
    own_error: float = Field(default=0.003, ge=0)


@dataclass(frozen=True)
class Stabiliser:
    """For linear light `x` of up to `peak`, whose noise has the variance `shot * x + read`."""

    shot: float
    read: float
    peak: float
    transform: Transform = field(default_factory=Transform)

    @property
    def span(self) -> float:
        """How many sigmas of noise lie between the model's 0 and 1."""
        sigmas = float(self._in_sigmas(np.array([self.peak], np.float32))[0])
        return max(sigmas + self.transform.below_black, self.transform.least_span)

    @property
    def kept(self) -> float:
        """The input's share of the result, which grows as its noise falls under the model's error.

        Their mix errs less than either, and has the input's depth.
        """
        return 1 - 1 / (1 + (self.transform.own_error * self.span) ** 2)

    def forward(self, light: Floats) -> Floats:
        """From about 0 to 1, and not clipped."""
        shown = self._in_sigmas(light)
        shown += np.float32(self.transform.below_black)
        shown *= np.float32(1 / self.span)
        return shown

    def back(self, shown: Floats) -> Floats:
        sigmas = shown * np.float32(self.span)
        sigmas -= np.float32(self.transform.below_black)
        light = np.maximum(sigmas, 0)
        light *= np.float32(self.shot / 4)
        light += np.float32(self._at_black)
        light *= sigmas
        return light

    @property
    def _at_black(self) -> float:
        return math.sqrt(self.read + 3 / 8 * self.shot**2)

    def _in_sigmas(self, light: Floats) -> Floats:
        """Below black it goes on as a straight line, so that no noise is cut off."""
        root = np.maximum(light, 0)
        root *= np.float32(self.shot / 4)
        root += np.float32(self._at_black**2 / 4)
        np.sqrt(root, root)
        root += np.float32(self._at_black / 2)
        return np.divide(light, root, root)


def stabilised_pair(
    light: Floats, noise: SensorNoise, rng: np.random.Generator, peak: float = 0.0
) -> tuple[Floats, Floats]:
    """A shot of `light`, and `light` itself, as a model sees them.

    `peak` is that of the rest of the photo.
    """
    noise = noise.drawn(rng)
    clean, noisy = np.minimum(light, 1), noise.add(light, rng)
    stabiliser = Stabiliser(*noise.profile, max(float(noisy.max()), peak))
    return stabiliser.forward(noisy).clip(0, 1), stabiliser.forward(clean).clip(0, 1)
