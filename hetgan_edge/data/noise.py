"""Noise models. Sigma is in levels of 255; images are float32, 0 to 1."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from hetgan_edge.images.pixels import Floats
from hetgan_edge.records import Record

Sigma = Annotated[float, Field(ge=0, le=255)]
Shot = Annotated[float, Field(gt=0, le=1)]
Quality = Annotated[int, Field(ge=1, le=100)]


class GaussianNoise(Record):
    """White Gaussian noise of one sigma, or of a sigma drawn for each image from a range."""

    kind: Literal["gaussian"] = "gaussian"
    sigma: Sigma | tuple[Sigma, Sigma] = 25.0

    def add(self, clean: Floats, rng: np.random.Generator) -> Floats:
        """`clean` with unclipped noise."""
        sigma = self.sigma
        if isinstance(sigma, tuple):
            sigma = rng.uniform(min(sigma), max(sigma))
        return clean + rng.standard_normal(clean.shape, np.float32) * np.float32(sigma / 255)

    def __str__(self) -> str:
        sigmas = self.sigma if isinstance(self.sigma, tuple) else (self.sigma,)
        return "Gaussian sigma " + " to ".join(f"{sigma:g}" for sigma in sigmas)


class CameraNoise(Record):
    """The noise of a camera drawn at random for each image. `docs/training.md` has the keys."""

    kind: Literal["camera"] = "camera"
    shot: tuple[Shot, Shot] = (4e-4, 2e-2)
    processed: float = Field(0.7, ge=0, le=1)
    jpeg_quality: tuple[Quality, Quality] = (72, 99)
    zoom: float = Field(2.5, ge=1, le=8)

    def add(self, clean: Floats, rng: np.random.Generator) -> Floats:
        """`clean` as that camera would store it."""
        from hetgan_edge.data import camera  # SciPy is slow to import, and cards need none of it.

        noise = camera.sensor_noise(clean, np.exp(rng.uniform(*np.sort(np.log(self.shot)))), rng)
        if rng.random() >= self.processed:
            return as_stored(clean + noise)
        quality = int(rng.integers(min(self.jpeg_quality), max(self.jpeg_quality) + 1))
        return camera.through_jpeg(clean + camera.smoothed(noise, clean, rng), quality, rng)

    def __str__(self) -> str:
        return "simulated camera noise"


def _kind(noise: Any) -> Any:
    return noise.get("kind", "gaussian") if isinstance(noise, dict) else getattr(noise, "kind", "")


_Plain = Annotated[GaussianNoise, Tag("gaussian")] | Annotated[CameraNoise, Tag("camera")]
_KINDS = Discriminator(
    _kind, custom_error_type="kind", custom_error_message="kind is gaussian, camera or mixed"
)


class Part(Record):
    share: float = Field(gt=0)
    noise: Annotated[_Plain, _KINDS]


class MixedNoise(Record):
    """Training and calibration draw on every part. Validation uses the first."""

    kind: Literal["mixed"] = "mixed"
    parts: tuple[Part, ...] = Field(min_length=1)

    def __str__(self) -> str:
        return f"{self.parts[0].noise}{', among others' * (len(self.parts) > 1)}"


Noise = Annotated[_Plain | Annotated[MixedNoise, Tag("mixed")], _KINDS]


def draw(noise: Noise, rng: np.random.Generator) -> GaussianNoise | CameraNoise:
    """The noise for one training or calibration image."""
    if not isinstance(noise, MixedNoise):
        return noise
    shares = np.cumsum([part.share for part in noise.parts])
    return noise.parts[int(np.searchsorted(shares, rng.random() * shares[-1]))].noise


def principal(noise: Noise) -> GaussianNoise | CameraNoise:
    """The noise that a model is scored on."""
    return noise.parts[0].noise if isinstance(noise, MixedNoise) else noise


def as_stored(image: Floats) -> Floats:
    """`image` as an 8-bit file would hold it: clipped and rounded, still 0 to 1."""
    return np.rint(image.clip(0, 1) * 255) / np.float32(255)
