"""Noise models. Sigma is in levels of 255; images are float32, 0 to 1."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Discriminator, Field, Tag

from hetgan_edge.data.sensor_flaws import with_flaws
from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float, with_channels
from hetgan_edge.records import Record

if TYPE_CHECKING:
    from hetgan_edge.data.coarse_grain import Coarsening

Sigma = Annotated[float, Field(ge=0, le=255)]
Shot = Annotated[float, Field(gt=0, le=1)]
Quality = Annotated[int, Field(ge=1, le=100)]

STRIP_PIXELS = 500_000
SENSOR_LEVELS = 2**14 - 1

# Lighter noise than this is hardly told from a photo's own, so a range is tried from here up.
LIGHTEST_SIGMA = 5.0


class GaussianNoise(Record):
    """White Gaussian noise of one sigma, or of a sigma drawn for each image from a range."""

    kind: Literal["gaussian"] = "gaussian"
    sigma: Sigma | tuple[Sigma, Sigma] = 25.0

    def add(self, clean: Pixels, rng: np.random.Generator, dtype: DTypeLike = np.float32) -> Pixels:
        """`clean` with noise, which is unclipped in a float `dtype`."""
        sigma = self.sigma
        if isinstance(sigma, tuple):
            sigma = rng.uniform(min(sigma), max(sigma))
        deviation = np.float32(sigma / 255)

        def noisy(strip: Floats, _: slice) -> Pixels:
            noise = rng.standard_normal(strip.shape, np.float32) * deviation
            return from_float(strip + noise, dtype)

        return _in_strips(clean, noisy)

    def ends(self, gain: float = 1) -> list["GaussianNoise"]:
        """The lightest noise of the range, `gain` times as strong, and the heaviest."""
        if not isinstance(self.sigma, tuple):
            return [self]
        low, high = sorted(self.sigma)
        light = min(gain * max(low, LIGHTEST_SIGMA), high)
        return [GaussianNoise(sigma=sigma) for sigma in (light, high)]

    def __str__(self) -> str:
        sigmas = self.sigma if isinstance(self.sigma, tuple) else (self.sigma,)
        return "Gaussian sigma " + " to ".join(f"{sigma:g}" for sigma in sigmas)


NO_NOISE = GaussianNoise(sigma=0)


class CameraNoise(Record):
    """The noise of a camera drawn at random for each image. `docs/training.md` has the keys."""

    kind: Literal["camera"] = "camera"
    shot: tuple[Shot, Shot] = (4e-4, 2e-2)
    processed: float = Field(default=0.7, ge=0, le=1)
    jpeg_quality: tuple[Quality, Quality] = (72, 99)
    zoom: float = Field(default=2.5, ge=1, le=8)
    coarse: float = Field(default=0.0, ge=0, le=1)

    def add(self, clean: Pixels, rng: np.random.Generator, dtype: DTypeLike = np.float32) -> Pixels:
        """`clean` as that camera would store it."""
        return self._shoot(clean, rng, dtype)[0]

    def training_pair(self, clean: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """`clean` as that camera would store it, and what a network should make of that.

        Noise shifts tones, and once the camera has smoothed it, nothing shows by how much. So a
        processed photo's target keeps the shift, as the mean of many shots would.
        """
        noisy, tone_shift = self._shoot(clean, rng, np.float32)
        return noisy, (clean + tone_shift()).clip(0, 1) if tone_shift else clean

    def coarsening(self, rng: np.random.Generator) -> "Coarsening | None":
        """What is done to this photo after its shot, if it is one of the `coarse` share."""
        from hetgan_edge.data.coarse_grain import draw_coarsening

        return draw_coarsening(rng) if self.coarse and rng.random() < self.coarse else None

    def _shoot(
        self, clean: Pixels, rng: np.random.Generator, dtype: DTypeLike
    ) -> tuple[Pixels, Callable[[], Floats] | None]:
        from hetgan_edge.data import camera  # SciPy is slow to import, and cards need none of it.

        shot = np.exp(rng.uniform(*np.sort(np.log(self.shot))))
        sensor, smoothing = camera.draw_sensor(clean.shape[:2], shot, rng), None
        if rng.random() < self.processed:
            quality = int(rng.integers(min(self.jpeg_quality), max(self.jpeg_quality) + 1))
            smoothing = camera.draw_smoothing(rng)

        def noisy(strip: Floats, rows: slice) -> Pixels:
            noise = sensor(strip, rows, None)
            return from_float(strip + (smoothing(noise, strip) if smoothing else noise), np.uint8)

        stored = _in_strips(clean, noisy, camera.REACH)
        if smoothing:
            stored = camera.through_jpeg(with_channels(stored, 3), quality, rng)
        channels = clean.shape[2]
        shown = _in_strips(
            stored,
            lambda strip, _: from_float(
                strip if strip.shape[2] == channels else as_stored(with_channels(strip, 1)), dtype
            ),
        )
        if not smoothing:
            return shown, None
        return shown, lambda: smoothing(camera.tone_shift(sensor, clean, rng), clean)

    def ends(self, gain: float = 1) -> list["CameraNoise"]:
        """The lightest noise of the range, `gain` times as strong, and the heaviest."""
        low, high = sorted(self.shot)
        light = min(gain**2 * low, high)
        fine = self.with_coarse(0)
        return [fine.model_copy(update={"shot": (shot, shot)}) for shot in (light, high)]

    def with_coarse(self, share: float) -> "CameraNoise":
        return self.model_copy(update={"coarse": share})

    def __str__(self) -> str:
        low, high = self.shot
        grain = " with coarse grain" * (self.coarse == 1)
        return f"simulated camera noise{f' of shot {low:g}' * (low == high)}{grain}"


class SensorNoise(Record):
    """Shot and read noise in linear RAW. `read` is in electrons.

    `shot` is an electron's share of white, and is drawn for each image from its range. The
    `flawed` share of images have the rest of a real sensor's faults, each drawn at random.
    """

    kind: Literal["sensor"] = "sensor"
    shot: tuple[Shot, Shot] = (1e-3, 1e-3)
    read: float = Field(default=2.0, ge=0)
    flawed: float = Field(default=0.0, ge=0, le=1)

    @property
    def profile(self) -> tuple[float, float]:
        """Of one that is `drawn`: the variance that light adds at white, and that at black."""
        return self.shot[0], (self.read * self.shot[0]) ** 2 + 1 / (12 * SENSOR_LEVELS**2)

    def drawn(self, rng: np.random.Generator) -> "SensorNoise":
        """One camera at one ISO."""
        shot = float(np.exp(rng.uniform(*np.sort(np.log(self.shot)))))
        if not (self.flawed and rng.random() < self.flawed):
            return SensorNoise(shot=(shot, shot), read=self.read)
        return SensorNoise(shot=(shot, shot), read=self.read * 2 ** rng.uniform(-1, 2), flawed=1)

    def add(self, clean: Pixels, rng: np.random.Generator, dtype: DTypeLike = np.float32) -> Pixels:
        """`clean` as a 14-bit sensor would give it. Only a flawed one may clip at black."""
        shot = np.exp(rng.uniform(*np.sort(np.log(self.shot))))
        flawed = self.flawed and rng.random() < self.flawed

        def noisy(strip: Floats, _: slice) -> Pixels:
            electrons = rng.poisson(strip / shot)
            if flawed:
                light = with_flaws(electrons * shot, self.read * shot, rng)
            else:
                light = (electrons + rng.normal(0, self.read, strip.shape)) * shot
            return from_float(np.rint(np.minimum(light, 1) * SENSOR_LEVELS) / SENSOR_LEVELS, dtype)

        return _in_strips(clean, noisy)

    def ends(self, gain: float = 1) -> list["SensorNoise"]:
        """The lightest and the heaviest noise of the range. RAW comes before any `gain`."""
        return [SensorNoise(shot=(shot, shot), read=self.read) for shot in sorted(self.shot)]

    def __str__(self) -> str:
        shots = " to ".join(f"{shot:g}" for shot in dict.fromkeys(self.shot))
        return f"simulated sensor noise of shot {shots}"


PlainNoise = GaussianNoise | CameraNoise | SensorNoise


def _in_strips(image: Pixels, change: Callable[[Floats, slice], Pixels], margin: int = 0) -> Pixels:
    """Join what `change` makes of each strip of rows, which it sees with `margin` more each way."""
    step, strips = max(STRIP_PIXELS // image.shape[1], 1), []
    for top in range(0, len(image), step):
        rows = slice(max(top - margin, 0), top + step + margin)
        strips.append(change(to_float(image[rows]), rows)[top - rows.start :][:step])
    return np.concatenate(strips)


def _kind(noise: Any) -> Any:
    return noise.get("kind", "gaussian") if isinstance(noise, dict) else getattr(noise, "kind", "")


_Plain = (
    Annotated[GaussianNoise, Tag("gaussian")]
    | Annotated[CameraNoise, Tag("camera")]
    | Annotated[SensorNoise, Tag("sensor")]
)
_KINDS = Discriminator(
    _kind,
    custom_error_type="kind",
    custom_error_message="kind is gaussian, camera or mixed, or sensor for RAW",
)


class Part(Record):
    share: float = Field(gt=0)
    noise: Annotated[_Plain, _KINDS]


class MixedNoise(Record):
    """Each image draws one of the parts, by their shares."""

    kind: Literal["mixed"] = "mixed"
    parts: tuple[Part, ...] = Field(min_length=1)

    def __str__(self) -> str:
        return f"{self.parts[0].noise}{', among others' * (len(self.parts) > 1)}"


Noise = Annotated[_Plain | Annotated[MixedNoise, Tag("mixed")], _KINDS]


def draw(noise: Noise, rng: np.random.Generator) -> PlainNoise:
    """The noise for one training or calibration image."""
    if not isinstance(noise, MixedNoise):
        return noise
    shares = np.cumsum([part.share for part in noise.parts])
    return noise.parts[int(np.searchsorted(shares, rng.random() * shares[-1]))].noise


def principal(noise: Noise) -> PlainNoise:
    """The noise that a model is mainly for."""
    return noise.parts[0].noise if isinstance(noise, MixedNoise) else noise


def levels(noise: Noise, gain: float = 1) -> list[PlainNoise]:
    """What spans `noise`: its principal part, both ends of every part, and any coarse grain."""
    parts = [part.noise for part in noise.parts] if isinstance(noise, MixedNoise) else [noise]
    main = parts[0].with_coarse(0) if isinstance(parts[0], CameraNoise) else parts[0]
    ends = (end for part in parts for end in part.ends(gain))
    coarse = (p.with_coarse(1) for p in parts if isinstance(p, CameraNoise) and p.coarse)
    return list(dict.fromkeys([main, *ends, *coarse]))


def as_stored(image: Floats) -> Floats:
    """`image` as an 8-bit file would hold it: clipped and rounded, still 0 to 1."""
    return np.rint(image.clip(0, 1) * 255) / np.float32(255)
