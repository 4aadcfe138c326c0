"""The noisy patches that quantization is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Literal, TypeVar

import numpy as np

from hetgan_edge.data.arrays import Arrays, lacks_clean
from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.data.examples import baseline, example, photo_for, with_level
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, Noise, as_stored, draw, levels
from hetgan_edge.data.patches import Patches, enlarged
from hetgan_edge.images.pixels import Floats, Pixels, pad_to, with_channels
from hetgan_edge.signature import Signature

# The values of the user's arrays that are held at once.
POOL_VALUES = 128_000_000

# Under this many images miss colours and contrasts that would then overflow the ranges chosen for
# them. So of four patches of clean photos, two are regraded and one is generated.
FEW = 32
BROADENED = ("photo", "regraded", "regraded", "generated")

# `split` keeps one in this many.
UNSEEN_ONE_IN = 4

VARIED = ("usual", "light", "usual", "dim", "usual", "light", "dim and heavy", "dim")

T = TypeVar("T")
Example = tuple[Pixels, Pixels | None]


@dataclass(frozen=True)
class Calibration:
    """Crops of `samples`, or generated images if there are none.

    With `clean_targets`, QAT learns to give the clean patch rather than the float model's output.
    `signature` is needed for any model but a plain denoiser. If `broad`, a few clean photos are
    made to cover more. `part` is set by `split`.
    """

    samples: Sequence[Sample]
    channels: int
    noise: Noise
    clean_targets: bool = False
    signature: Signature | None = None
    broad: bool = False
    part: Literal["all", "seen", "unseen"] = "all"

    @property
    def few(self) -> bool:
        return 0 < self._count < FEW

    def split(self) -> tuple["Calibration", "Calibration"]:
        """Most of the images, and the others. Both are this one if there are too few to divide."""
        if self._count < UNSEEN_ONE_IN:
            return self, self
        return replace(self, part="seen"), replace(self, part="unseen")

    @property
    def has_clean(self) -> bool:
        """If not, the baseline stands in for each clean patch."""
        return not lacks_clean(self.samples[0]) if self.samples else self._model.kind != "arrays"

    @property
    def varied(self) -> bool:
        """Whether half the patches have light noise, some on smooth, dim scenes.

        Heavy noise would otherwise decide how a model for a range of noise is rounded. A few
        dim scenes have the heaviest noise, whose clipping at black no other patch shows.
        """
        return not self.samples and self._model.kind == "denoiser" and len(levels(self.noise)) > 1

    def patches(self, count: int, side: int, seed: int) -> tuple[Floats, Floats]:
        """Inputs (count, side, side, channels), 8-bit unless deep, and clean outputs."""
        if self._pool or self._model.kind != "denoiser" or self._broadened:
            examples = self._examples(count, side, seed)
            given = np.stack([given for given, _ in examples])
            clean = np.stack([baseline(self._model, x) if y is None else y for x, y in examples])
            return given if self._model.deep else as_stored(given), clean
        if self.samples:
            noisy, clean = self._crops.batch(seed, range(count), side)
            return as_stored(noisy), clean
        rng = np.random.default_rng(seed)
        kinds = islice(cycle(VARIED if self.varied else VARIED[:1]), count)
        pairs = [self._generated(kind, side, rng) for kind in kinds]
        return np.stack([noisy for noisy, _ in pairs]), np.stack([clean for _, clean in pairs])

    def _generated(self, kind: str, side: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if kind.startswith("dim"):
            exposure = np.float32(rng.uniform(0.3, 0.8))
            image = enlarged(dead_leaves(-(-side // 2), rng), side) * exposure
        else:
            image = dead_leaves(side, rng)
        image, noise = with_channels(image, self.channels), draw(self.noise, rng)
        if kind == "dim and heavy":
            noise = noise.ends()[-1]
        elif kind != "usual":
            noise = noise.ends(rng.uniform(1, 3 if kind == "dim" else 1.5))[0]
        return as_stored(noise.add(image, rng)), image

    def _examples(self, count: int, side: int, seed: int) -> list[Example]:
        rng, signature = np.random.default_rng([seed, 1]), self._model
        if self._pool:
            order = np.resize(rng.permutation(len(self._pool)), count)
            return [self._crop(self._pool[index], side, rng) for index in order]
        side *= photo_for(signature)[1]
        noisy, photos = self._photos(count, side, seed)
        if self.samples and self.samples[0].noisy:
            return list(zip(map(with_level, noisy, photos), photos, strict=True))
        for index in range(count) if self._broadened else ():
            match BROADENED[(seed * count + index) % len(BROADENED)]:
                case "regraded":
                    photos[index] = regraded(photos[index], rng)
                case "generated":
                    photos[index] = with_channels(dead_leaves(side, rng), photos.shape[3])
        return [example(signature, each, draw(self.noise, rng), rng, np.float32) for each in photos]

    def _crop(self, whole: Example, side: int, rng: np.random.Generator) -> Example:
        """Neither turned nor flipped, which would change what Bayer planes or normals mean."""
        corner = [rng.integers(max(length - side, 0) + 1) for length in whole[0].shape[:2]]

        def cut(image: Pixels, scale: int) -> Pixels:
            rows, columns = (slice(start * scale, (start + side) * scale) for start in corner)
            return pad_to(image[rows, columns], side * scale, side * scale)

        return cut(whole[0], 1), None if whole[1] is None else cut(whole[1], self._model.scale)

    @cached_property
    def _model(self) -> Signature:
        return self.signature or Signature.of(self.channels)

    @property
    def _count(self) -> int:
        """Of the whole set, in images or in arrays' examples."""
        return len(self._arrays) or len(self.samples)

    @property
    def _broadened(self) -> bool:
        clean = not self._arrays and all(sample.noisy is None for sample in self.samples)
        return self.broad and self.few and clean

    def _own(self, items: Sequence[T]) -> list[T]:
        unseen = self.part == "unseen"
        return [
            item
            for index, item in enumerate(items, 1)
            if self.part == "all" or (index % UNSEEN_ONE_IN == 0) == unseen
        ]

    @cached_property
    def _arrays(self) -> list[Example]:
        pool: list[Example] = []
        for index in np.random.default_rng(0).permutation(len(self.samples)):
            if not isinstance(sample := self.samples[index], Arrays):
                break
            pool += sample.examples(self._model)
            if sum(given.size for given, _ in pool) >= POOL_VALUES:
                break
        return pool

    @cached_property
    def _pool(self) -> list[Example]:
        return self._own(self._arrays)

    def _photos(self, count: int, side: int, seed: int) -> tuple[Floats, Floats]:
        """Patches to make examples from: the noisy ones of pairs, and the clean ones."""
        if self.samples:
            noisy, clean = self._clean_crops.batch(seed, range(count), side)
            return as_stored(noisy), clean
        return Calibration([], photo_for(self._model)[0], NO_NOISE).patches(count, side, seed)

    @cached_property
    def _clean_crops(self) -> Patches:
        channels = photo_for(self._model)[0]
        return Patches(self._own(self.samples), channels, NO_NOISE, clipped_share=1, seed=0)

    @cached_property
    def _crops(self) -> Patches:
        return Patches(self._own(self.samples), self.channels, self.noise, clipped_share=1, seed=0)


def regraded(photo: Floats, rng: np.random.Generator) -> Floats:
    """With its channels shuffled, perhaps negated, and with more contrast and another tint."""
    photo = photo[..., rng.permutation(photo.shape[2])]
    photo = 1 - photo if rng.random() < 0.5 else photo
    mean = photo.mean((0, 1))
    tint = rng.normal(0, 0.15) + rng.normal(0, 0.08, len(mean))
    return ((photo - mean) * rng.uniform(1, 1.8) + mean + tint).clip(0, 1).astype(np.float32)
