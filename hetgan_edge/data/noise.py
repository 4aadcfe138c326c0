"""Noise models. Sigma is in levels of 255; images are float32, 0 to 1."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hetgan_edge.records import Record

Sigma = Annotated[float, Field(ge=0, le=255)]


class GaussianNoise(Record):
    """White Gaussian noise of one sigma, or of a sigma drawn for each image from a range."""

    kind: Literal["gaussian"] = "gaussian"
    sigma: Sigma | tuple[Sigma, Sigma] = 25.0

    def add(self, clean: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """`clean` with unclipped noise."""
        sigma = self.sigma
        if isinstance(sigma, tuple):
            sigma = rng.uniform(min(sigma), max(sigma))
        return clean + rng.standard_normal(clean.shape, np.float32) * np.float32(sigma / 255)

    def __str__(self) -> str:
        sigmas = self.sigma if isinstance(self.sigma, tuple) else (self.sigma,)
        return "Gaussian sigma " + " to ".join(f"{sigma:g}" for sigma in sigmas)


def as_stored(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """`image` as an 8-bit file would hold it: clipped and rounded, still 0 to 1."""
    return np.rint(image.clip(0, 1) * 255) / np.float32(255)
