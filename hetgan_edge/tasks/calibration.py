"""The patches that a model is tried on, and that quantization is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from hetgan_edge.data.arrays import Arrays, Example, lacks_clean
from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, PlainNoise, as_stored, draw, levels
from hetgan_edge.data.patches import Patches, enlarged
from hetgan_edge.data.scenes import harsh, regraded, vivid
from hetgan_edge.images.pixels import Floats, Pixels, pad_to, to_float, with_channels
from hetgan_edge.tasks.denoise import Denoise
from hetgan_edge.tasks.task import Task

# The values of the user's arrays that are held at once.
POOL_VALUES = 128_000_000

# Under this many images miss contrasts that would then overflow the ranges chosen for them.
FEW = 32

# `split` keeps one in this many.
UNSEEN_ONE_IN = 4

# What the patches show, in turn. No set of photos reaches every corner of the colour cube.
Scene = Literal["own", "regraded", "leaves", "vivid", "harsh"]
GENERATED = ("leaves", "vivid", "harsh")
WITH_NO_DATA: tuple[Scene, ...] = ("leaves", "leaves", "leaves", "vivid")
# Shrinking makes an upscaler's inputs harsh enough. Other models need a few such scenes.
AT_FULL_SIZE: tuple[Scene, ...] = (*WITH_NO_DATA * 3, "leaves", "harsh", "leaves", "vivid")
WITH_MANY: tuple[Scene, ...] = ("own", "own", "own", "vivid")
WITH_FEW: tuple[Scene, ...] = (
    *("own", "regraded", "leaves", "vivid"),
    *("own", "regraded", "regraded", "vivid"),
)

# For a range of noise: whether each scene is dim, and the end of the range that it gets.
End = Literal["any", "light", "heavy"]
VARIED: tuple[tuple[bool, End], ...] = (
    *((False, "any"), (False, "light"), (False, "any"), (True, "light")),
    *((False, "any"), (False, "light"), (True, "heavy"), (True, "light")),
)

T = TypeVar("T")


@dataclass(frozen=True)
class Calibration:
    """Crops of `samples`, or generated images if there are none.

    If `broad`, generated images are added to the samples, unless those are deep arrays. With
    `clean_targets`, QAT learns to give the clean patch rather than the float model's output.
    `part` is set by `split`.
    """

    samples: Sequence[Sample]
    task: Task
    clean_targets: bool = False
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
        """If not, the baseline stands in for some clean patches."""
        if not self._paired:
            return self.task.has_references
        only_own = self._scenes == ("own",)
        return not lacks_clean(self.samples[0]) and (only_own or self.task.has_references)

    @property
    def varied(self) -> bool:
        """Whether half the patches have light noise, some on smooth, dim scenes.

        Heavy noise would otherwise decide how a model for a range of noise is rounded. A few
        dim scenes have the heaviest noise, whose clipping at black no other patch shows.
        """
        task = self.task
        blind = isinstance(task, Denoise) and not task.is_told and len(levels(task.noise)) > 1
        return blind and (not self.samples or (self.broad and not self._paired))

    @property
    def narrowed_range(self) -> dict[str, tuple[float, float]] | None:
        """Each input's least and greatest value, if deep arrays alone set the ranges."""
        signature = self.task.signature
        if not (signature.deep and self._pool):
            return None
        extremes = np.array([(x.min((0, 1)), x.max((0, 1))) for x, _ in self._pool])
        ends = np.cumsum([each.channels for each in signature.inputs])[:-1]
        parts = zip(signature.inputs, np.split(extremes, ends, 2), strict=True)
        return {each.name: (float(part.min()), float(part.max())) for each, part in parts}

    def patches(self, count: int, side: int, seed: int) -> tuple[Floats, Floats]:
        """Inputs (count, side, side, channels), 8-bit unless deep, and clean outputs."""
        examples = [self._example(seed * count + index, side, seed) for index in range(count)]
        given = np.stack([given for given, _ in examples])
        clean = np.stack([self.task.baseline(x) if y is None else y for x, y in examples])
        return given if self.task.signature.deep else as_stored(given), clean

    def _example(self, turn: int, side: int, seed: int) -> Example:
        task, rng = self.task, np.random.default_rng([seed, turn])
        scene = self._scenes[turn % len(self._scenes)]
        if self._paired and scene not in GENERATED:
            return self._from_pair(turn, side, rng)
        # Each round of scenes starts one further on, so that every scene meets every light.
        dim, end = VARIED[(turn + turn // 8) % len(VARIED)] if self.varied else VARIED[0]
        side *= task.photo_scale
        photo = self._photo(scene, turn, -(-side // 2) if dim else side, rng)
        if dim:
            photo = enlarged(photo, side) * np.float32(rng.uniform(0.3, 0.8))
        return task.example(photo, self._noise(dim, end, rng), rng, np.float32)

    def _photo(self, scene: Scene, turn: int, side: int, rng: np.random.Generator) -> Floats:
        if scene in GENERATED:
            plain = harsh if scene == "harsh" else dead_leaves
            made = vivid(side, rng, turn // 4) if scene == "vivid" else plain(side, rng)
            return with_channels(made, self.task.photo_channels)
        photo = self._crops.batch(0, range(turn, turn + 1), side)[1][0]
        return regraded(photo, rng) if scene == "regraded" else photo

    def _noise(self, dim: bool, end: End, rng: np.random.Generator) -> PlainNoise:
        noise = draw(self.task.noise, rng)
        if end == "any":
            return noise
        return noise.ends(rng.uniform(1, 3 if dim else 1.5))[0 if end == "light" else -1]

    def _from_pair(self, turn: int, side: int, rng: np.random.Generator) -> Example:
        """The pool is neither turned nor flipped, which would change what its planes mean."""
        if not self._pool:
            (noisy,), (target,) = self._crops.batch(0, range(turn, turn + 1), side)
            return self.task.given(noisy, target), target
        given, clean = self._pool[rng.integers(len(self._pool))]
        corner = [rng.integers(max(length - side, 0) + 1) for length in given.shape[:2]]

        def cut(image: Pixels, scale: int) -> Pixels:
            rows, columns = (slice(start * scale, (start + side) * scale) for start in corner)
            return to_float(pad_to(image[rows, columns], side * scale, side * scale))

        return cut(given, 1), None if clean is None else cut(clean, self.task.signature.scale)

    @cached_property
    def _scenes(self) -> tuple[Scene, ...]:
        if not self.samples:
            return AT_FULL_SIZE if self.task.photo_scale == 1 else WITH_NO_DATA
        narrowed = self.task.signature.deep and self._paired
        if not self.broad or narrowed or (self.clean_targets and not self.task.has_references):
            return ("own",)
        return WITH_FEW if self.few else WITH_MANY

    @property
    def _paired(self) -> bool:
        return bool(self.samples and self.samples[0].noisy)

    @property
    def _count(self) -> int:
        """Of the whole set, in images or in arrays' examples."""
        return len(self._whole_pool) or len(self.samples)

    def _own(self, items: Sequence[T]) -> list[T]:
        unseen = self.part == "unseen"
        return [
            item
            for index, item in enumerate(items, 1)
            if self.part == "all" or (index % UNSEEN_ONE_IN == 0) == unseen
        ]

    @cached_property
    def _whole_pool(self) -> list[Example]:
        """Arrays, and pairs that training's patches cannot hold: of two sizes, or with alpha."""
        pool: list[Example] = []
        signature = self.task.signature
        for index in np.random.default_rng(0).permutation(len(self.samples)):
            if isinstance(sample := self.samples[index], Arrays):
                pool += sample.examples(signature)
            elif sample.noisy and (signature.scale > 1 or signature.channels % 2 == 0):
                pool.append(self.task.read_pair(sample))
            if not pool or sum(given.size for given, _ in pool) >= POOL_VALUES:
                break
        return pool

    @cached_property
    def _pool(self) -> list[Example]:
        return self._own(self._whole_pool)

    @cached_property
    def _crops(self) -> Patches:
        samples = self._own(self.samples)
        return Patches(samples, self.task.photo_channels, NO_NOISE, clipped_share=1, seed=0)
