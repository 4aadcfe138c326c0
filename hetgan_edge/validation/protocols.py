"""The noisy and clean images that a model is scored on.

`device` is what an app sees: noise clipped and rounded to 8 bits, and 8-bit output. `paper` is
what published tables use: unclipped float noise, and float output clipped to the valid range.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from PIL import Image

from hetgan_edge.data.arrays import Arrays, counted, lacks_clean, open_samples
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import principal
from hetgan_edge.data.sample_photos import sample_photos
from hetgan_edge.errors import InputError
from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels, centre_crop, from_float, to_float
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.scores import Reference

Protocol = Literal["device", "paper"]

SAMPLE_SIDE = 256

# Noisy photos are mostly dim, and at 100% a large one is softer than these small ones.
DIM_ZOOM = 2
DIM_EXPOSURE = 0.5
VIVID_GAIN = 3
# Petals and paint are smoother than these photos, and an upscaler has no dim part to show that.
VIVID_ZOOM = 1.5

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Case:
    """`noisy` is all that the model is given. `clean` is of the `window` of its output.

    `sources` are the images that it was made from, which unlike noise are the same on every CPU.
    """

    name: str
    noisy: Pixels
    clean: Pixels
    window: Window = (slice(None), slice(None))
    sources: Sequence[Pixels] = ()

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.clean, reused=True)


@dataclass(frozen=True)
class Images:
    """A validation set. With `crop`, only each image's centre is used.

    `scenes` may enlarge and darken the clean images, or saturate their colours.
    """

    name: str
    samples: Sequence[Sample]
    protocol: Protocol = "device"
    crop: int | None = None
    scenes: Literal["as they are", "dim", "vivid"] = "as they are"
    built_in: bool = False

    @property
    def paired(self) -> bool:
        return self.samples[0].noisy is not None

    def has_clean(self, task: Task) -> bool:
        """If not, each case's baseline stands in for its clean image."""
        return not lacks_clean(self.samples[0]) if self.paired else task.has_references

    def condition(self, task: Task) -> str:
        """What was done to the images."""
        scenes = {"dim": " on smooth, dim scenes", "vivid": " on saturated colours"}
        where = scenes.get(self.scenes, "")
        if not self.has_clean(task):
            return f"no references{where}"
        if self.paired:
            return "with their own noise" if task.removes_noise else "as pairs"
        return task.condition(principal(task.noise)) + where

    def cases(self, task: Task) -> Iterator[Case]:
        dtype = np.uint8 if self.protocol == "device" else np.float32
        for index, sample in enumerate(self.samples):
            if isinstance(sample, Arrays):
                examples = sample.examples(task.signature)
                for place, (given, known) in enumerate(examples):
                    name = sample.name + f"[{place}]" * (len(examples) > 1)
                    clean = task.baseline(given) if known is None else known
                    yield Case(
                        name, given, clean, sources=(given,) if known is None else (given, known)
                    )
            elif sample.noisy:
                noisy, clean = task.read_pair(sample)
                given = task.given(as_8_bit(noisy) if dtype == np.uint8 else to_float(noisy), clean)
                yield Case(sample.name, given, clean, sources=(noisy, clean))
            else:
                (whole,) = sample.read(task.photo_channels)
                photo = centre_crop(whole, self.crop) if self.crop else whole
                shown = _dimmed(photo) if self.scenes == "dim" else photo
                shown = (
                    _saturated(photo, index, task.signature.scale)
                    if self.scenes == "vivid"
                    else shown
                )
                # Seeded by content, so an image gets the same noise under any name, in any folder.
                rng = np.random.default_rng(zlib.crc32(np.ascontiguousarray(as_8_bit(shown)).data))
                given, known = task.example(shown, principal(task.noise), rng, dtype)
                clean = task.baseline(given) if known is None else known
                yield Case(sample.name, given, clean, sources=(photo,))


def as_8_bit(pixels: Pixels) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    return np.stack([from_float(to_float(row), np.uint8) for row in pixels])


def _enlarged(clean: Pixels, zoom: float) -> Pixels:
    middle = to_pillow(centre_crop(clean, int(len(clean) / zoom)))
    enlarged = middle.resize(clean.shape[1::-1], Image.Resampling.BICUBIC)
    return np.asarray(enlarged).reshape(clean.shape)


def _dimmed(clean: Pixels) -> Pixels:
    return np.rint(_enlarged(clean, DIM_ZOOM) * DIM_EXPOSURE).astype(np.uint8)


def _saturated(clean: Pixels, index: int, scale: int) -> Pixels:
    """The sample photos are mostly warm, so each has its channels in another order."""
    clean = _enlarged(clean, VIVID_ZOOM) if scale > 1 else clean
    colours = clean[..., list(permutations(range(3)))[index % 6]].astype(int)
    grey = colours.sum(2, keepdims=True) // 3
    return (grey + VIVID_GAIN * (colours - grey)).clip(0, 255).astype(np.uint8)


def open_images(folder: str | Path | None, protocol: Protocol = "device") -> Images:
    """The images in `folder`, or else scikit-image's sample photos."""
    if protocol not in get_args(Protocol):
        raise InputError(f"{protocol!r} is not a protocol; choose device or paper")
    if folder is not None:
        samples = open_samples(Path(folder))
        return Images(f"{counted(samples)} in {Path(folder).resolve().name}", samples, protocol)
    samples = sample_photos()
    name = f"{SAMPLE_SIDE}-pixel crops of {len(samples)} scikit-image sample photos"
    return Images(name, samples, protocol, SAMPLE_SIDE, built_in=True)
