"""The noisy and clean images that a model is scored on.

`device` is what an app sees: noise clipped and rounded to 8 bits, and 8-bit output. `paper` is
what published tables use: unclipped float noise, and float output clipped to the valid range.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from PIL import Image

from hetgan_edge.data.arrays import Arrays, counted, open_samples
from hetgan_edge.data.examples import baseline, example, photo_for, with_level
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, Noise, principal
from hetgan_edge.errors import InputError
from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels, centre_crop, from_float, to_float
from hetgan_edge.images.read import read_size
from hetgan_edge.signature import Signature
from hetgan_edge.validation.scores import Reference

Protocol = Literal["device", "paper"]

# These ship inside scikit-image's wheel; its other photos would be downloaded.
SAMPLE_PHOTOS = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "ihc.png",
    "motorcycle_left.png",
    "rocket.jpg",
)
SAMPLE_SIDE = 256

# Noisy photos are mostly dim, and at 100% a large one is softer than these small ones.
DIM_ZOOM = 2
DIM_EXPOSURE = 0.5


@dataclass(frozen=True, eq=False)
class Case:
    """`noisy` is all that the model is given."""

    name: str
    noisy: Pixels
    clean: Pixels

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.clean)


@dataclass(frozen=True)
class Images:
    """A validation set. With `crop`, only each image's centre is used.

    With `dim`, the clean images are enlarged and darkened into smooth, dim scenes. `signature` is
    that of the model, and is needed for any but a plain denoiser.
    """

    name: str
    samples: Sequence[Sample]
    protocol: Protocol = "device"
    crop: int | None = None
    dim: bool = False
    built_in: bool = False
    signature: Signature | None = None

    @property
    def paired(self) -> bool:
        return self.samples[0].noisy is not None

    @property
    def has_clean(self) -> bool:
        """If not, each case's baseline stands in for its clean image."""
        if isinstance(first := self.samples[0], Arrays):
            return first.has_clean
        return not self.signature or self.signature.kind != "arrays"

    def describe(self, noise: Noise) -> str:
        return f"{self.name}, {self.condition(noise)}"

    def condition(self, noise: Noise) -> str:
        """What was done to the images."""
        if not self.has_clean:
            return "against the float model's output"
        if self.paired:
            return "with their own noise"
        scale = self.signature.scale if self.signature and not self.signature.deep else 1
        shrunk = f"shrunk {scale} times, " * (scale > 1)
        if principal(noise) == NO_NOISE:
            return f"{shrunk}no noise"
        return f"{shrunk}{principal(noise)}{' on smooth, dim scenes' * self.dim}"

    def cases(self, channels: int, noise: Noise) -> Iterator[Case]:
        signature = self.signature or Signature.of(channels)
        for sample in self.samples:
            if isinstance(sample, Arrays):
                examples = sample.examples(signature)
                for index, (given, known) in enumerate(examples):
                    name = sample.name + f"[{index}]" * (len(examples) > 1)
                    yield Case(name, given, baseline(signature, given) if known is None else known)
                continue
            images = sample.read(photo_for(signature)[0])
            clean, *partner = (centre_crop(i, self.crop) if self.crop else i for i in images)
            clean = _dimmed(clean) if self.dim else clean
            device = self.protocol == "device"
            if partner:
                noisy = as_8_bit(partner[0]) if device else to_float(partner[0])
                noisy = with_level(noisy, clean) if signature.kind == "noise level" else noisy
            else:
                # Seeded by content, so an image gets the same noise under any name, in any folder.
                rng = np.random.default_rng(zlib.crc32(np.ascontiguousarray(as_8_bit(clean)).data))
                dtype = np.uint8 if device else np.float32
                noisy, wanted = example(signature, clean, principal(noise), rng, dtype)
                clean = baseline(signature, noisy) if wanted is None else wanted
            yield Case(sample.name, noisy, clean)


def as_8_bit(pixels: Pixels) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    return np.stack([from_float(to_float(row), np.uint8) for row in pixels])


def _dimmed(clean: Pixels) -> Pixels:
    middle = to_pillow(centre_crop(clean, len(clean) // DIM_ZOOM))
    enlarged = np.asarray(middle.resize(clean.shape[1::-1], Image.Resampling.BICUBIC))
    return np.rint(enlarged.reshape(clean.shape) * DIM_EXPOSURE).astype(np.uint8)


def open_images(folder: str | Path | None, protocol: Protocol = "device") -> Images:
    """The images in `folder`, or else scikit-image's sample photos."""
    if protocol not in get_args(Protocol):
        raise InputError(f"{protocol!r} is not a protocol; choose device or paper")
    if folder is not None:
        samples = open_samples(Path(folder))
        return Images(f"{counted(samples)} in {Path(folder).resolve().name}", samples, protocol)
    paths = [Path(str(files("skimage") / "data" / name)) for name in SAMPLE_PHOTOS]
    samples = [Sample(path.name, read_size(path), path) for path in paths]
    name = f"{SAMPLE_SIDE}-pixel crops of {len(samples)} scikit-image sample photos"
    return Images(name, samples, protocol, SAMPLE_SIDE, built_in=True)
