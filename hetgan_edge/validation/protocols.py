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

from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.noise import Noise, principal
from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Pixels, centre_crop, from_float, to_float
from hetgan_edge.images.read import read_size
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


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    noisy: Pixels
    clean: Pixels

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.clean)


@dataclass(frozen=True)
class Images:
    """A validation set. With `crop`, only each image's centre is used."""

    name: str
    samples: Sequence[Sample]
    protocol: Protocol = "device"
    crop: int | None = None

    @property
    def paired(self) -> bool:
        return self.samples[0].noisy is not None

    def describe(self, noise: Noise) -> str:
        return f"{self.name}, {'with their own noise' if self.paired else principal(noise)}"

    def cases(self, channels: int, noise: Noise) -> Iterator[Case]:
        for sample in self.samples:
            images = sample.read(channels)
            clean, *partner = (centre_crop(i, self.crop) if self.crop else i for i in images)
            if partner:
                noisy = to_float(partner[0])
            else:
                # Seeded by content, so an image gets the same noise under any name, in any folder.
                seed = zlib.crc32(from_float(to_float(clean), np.uint8).tobytes())
                noisy = principal(noise).add(to_float(clean), np.random.default_rng(seed))
            yield Case(
                sample.name,
                from_float(noisy, np.uint8) if self.protocol == "device" else noisy,
                clean,
            )


def open_images(folder: str | Path | None, protocol: Protocol = "device") -> Images:
    """The images in `folder`, or else scikit-image's sample photos."""
    if protocol not in get_args(Protocol):
        raise InputError(f"{protocol!r} is not a protocol; choose device or paper")
    if folder is not None:
        samples = list_samples(Path(folder))
        return Images(f"{len(samples)} images in {Path(folder).resolve().name}", samples, protocol)
    paths = [Path(str(files("skimage") / "data" / name)) for name in SAMPLE_PHOTOS]
    samples = [Sample(path.name, read_size(path), path) for path in paths]
    name = f"{SAMPLE_SIDE}-pixel crops of {len(samples)} scikit-image sample photos"
    return Images(name, samples, protocol, SAMPLE_SIDE)
