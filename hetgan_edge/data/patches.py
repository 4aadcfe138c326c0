"""Training patches. Each is a pure function of the seed, the step and its place in the batch.

So a resumed run sees the same data as an unbroken one, on any number of processes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.graphics import graphic
from hetgan_edge.data.noise import CameraNoise, Noise, PlainNoise, as_stored, draw, principal
from hetgan_edge.data.patterns import pattern
from hetgan_edge.data.textures import with_texture
from hetgan_edge.images.pixels import Floats, Pixels, pad_to, to_float, with_channels

# Memory is bounded by drawing on a pool of decoded regions, which changes every round.
POOL_PIXELS = 256_000_000
REGION_SIDE = 1024
ROUND_STEPS = 2000

# The share of graphics that get no noise, as a screenshot has none.
CLEAN_GRAPHICS = 0.6
# The share of them that are dense patterns.
PATTERN_SHARE = 0.3

Region = tuple[int, int, int]  # sample index, top, left
NoisyAndClean = tuple[Floats, Floats]  # noisy, clean


class Patches:
    """Random crops, flips and quarter turns of `samples`, with noise for those that lack it."""

    def __init__(
        self,
        samples: Sequence[Sample],
        channels: int,
        noise: Noise,
        clipped_share: float,
        seed: int,
        grey_share: float = 0.0,
        pair_share: float | None = None,
        graphics_share: float = 0.0,
        texture_share: float = 0.0,
    ) -> None:
        self.samples, self.channels, self.seed = samples, channels, seed
        self.noise, self.clipped_share = noise, clipped_share
        self.grey_share, self.pair_share = grey_share, pair_share
        self.graphics_share, self.texture_share = graphics_share, texture_share
        self._round, self._pool_pixels = -1, 0
        self._pool: list[Region] = []
        self._odds: NDArray[np.float64] | None = None
        self._decoded: dict[Region, list[Pixels]] = {}

    def batch(self, step: int, places: range, side: int) -> NoisyAndClean:
        """Noisy and clean patches (N, side, side, C) for these places in the step's batch."""
        return stacked(self.share(step, places, side))

    def share(
        self, step: int, places: range, side: int, worker: int = 0, workers: int = 1
    ) -> dict[int, NoisyAndClean]:
        """One worker's patches, by place.

        An image always goes to the same few workers, so together they hold one pool at most.
        """
        if step // ROUND_STEPS != self._round:
            self._choose_pool(step // ROUND_STEPS)
        copies = min(max(POOL_PIXELS // self._pool_pixels, 1), workers)
        made = {}
        for turn, place in enumerate(places, step):
            rng = np.random.default_rng([self.seed, 0, step, place])
            if self.graphics_share and rng.random() < self.graphics_share:
                if turn % workers == worker:
                    made[place] = self._graphic(rng, side)
                continue
            region = self._pool[rng.choice(len(self._pool), p=self._odds)]
            if (region[0] + turn % copies) % workers == worker:
                made[place] = self._patch(self._region(region), rng, side)
        return made

    def forget(self) -> None:
        """Free the decoded regions."""
        self._decoded = {}

    def _choose_pool(self, round_: int) -> None:
        rng = np.random.default_rng([self.seed, 1, round_])
        self._round, self._pool, pixels = round_, [], 0
        for index in rng.permutation(len(self.samples)):
            sample = self.samples[index]
            top, left = (int(rng.integers(max(n - REGION_SIDE, 0) + 1)) for n in sample.size)
            self._pool.append((int(index), top, left))
            pixels += len(sample.paths) * int(np.minimum(sample.size, REGION_SIDE).prod())
            if pixels >= POOL_PIXELS:
                break
        self._pool_pixels = pixels
        pairs = np.array([self.samples[index].noisy is not None for index, *_ in self._pool])
        self._odds = None
        if self.pair_share is not None and 0 < pairs.mean() < 1:
            share = self.pair_share
            self._odds = np.where(pairs, share / pairs.sum(), (1 - share) / (~pairs).sum())
        self._decoded = {key: self._decoded[key] for key in self._pool if key in self._decoded}

    def _region(self, region: Region) -> list[Pixels]:
        if region not in self._decoded:
            self._decoded[region] = self._decode(region)
        return self._decoded[region]

    def _decode(self, region: Region) -> list[Pixels]:
        index, top, left = region
        return [
            image[top : top + REGION_SIDE, left : left + REGION_SIDE].copy()
            for image in self.samples[index].read(self.channels)
        ]

    def _patch(self, images: list[Pixels], rng: np.random.Generator, side: int) -> NoisyAndClean:
        noise = draw(self.noise, rng)
        camera = self._camera(noise, rng)
        # Real pairs are a camera's, whatever noise the clean photos would have got.
        source = principal(self.noise) if len(images) > 1 else noise
        coarsen = source.coarsening(rng) if isinstance(source, CameraNoise) else None
        span = coarsen.span(side) if coarsen else side
        if len(images) > 1:
            clean, noisy = self._crops(images, rng, span, span)
        else:
            noisy, clean = self._with_noise(images, rng, span, noise, camera)
        if coarsen:
            noisy, clean = coarsen(noisy, clean)
            noisy, clean = as_stored(noisy[:side, :side]), clean[:side, :side]
        return with_channels(noisy, self.channels), with_channels(clean, self.channels)

    def _with_noise(
        self,
        images: list[Pixels],
        rng: np.random.Generator,
        side: int,
        noise: PlainNoise,
        camera: CameraNoise | None,
    ) -> NoisyAndClean:
        span, exposure = side, 1.0
        if camera:
            span = round(side / camera.zoom ** max(rng.uniform(-0.4, 1), 0))
            exposure = min(rng.uniform(0.2, 1.6), 1)  # Noisy photos are mostly dim ones.
        (clean,) = self._crops(images, rng, max(span, 1), side, exposure)
        if self.texture_share and rng.random() < self.texture_share:
            clean = with_texture(clean, rng)
        if isinstance(noise, CameraNoise):
            noisy, clean = noise.training_pair(clean, rng)
        else:
            noisy = noise.add(clean, rng)
        return as_stored(noisy) if rng.random() < self.clipped_share else noisy, clean

    def _crops(
        self,
        images: list[Pixels],
        rng: np.random.Generator,
        span: int,
        side: int,
        exposure: float = 1.0,
    ) -> list[Floats]:
        """The same `span` pixels square of each image, turned alike and enlarged to `side`."""
        images = [pad_to(image, span, span) for image in images]
        top, left = (rng.integers(length - span + 1) for length in images[0].shape[:2])
        turns, flip = int(rng.integers(4)), int(rng.choice((1, -1)))
        crops = (np.rot90(i[top : top + span, left : left + span], turns)[::flip] for i in images)
        channels = 1 if self.grey_share and rng.random() < self.grey_share else self.channels
        return [with_channels(enlarged(to_float(c) * exposure, side), channels) for c in crops]

    def _camera(self, noise: Noise, rng: np.random.Generator) -> CameraNoise | None:
        """A model for cameras meets their scenes under half of its other noise too."""
        if isinstance(noise, CameraNoise):
            return noise
        first = principal(self.noise)
        return first if isinstance(first, CameraNoise) and rng.random() < 0.5 else None

    def _graphic(self, rng: np.random.Generator, side: int) -> NoisyAndClean:
        drawn = (pattern if rng.random() < PATTERN_SHARE else graphic)(side, rng)
        clean = as_stored(with_channels(drawn, self.channels))
        if rng.random() < CLEAN_GRAPHICS:
            return clean, clean
        return as_stored(draw(self.noise, rng).add(clean, rng)), clean


def stacked(patches: dict[int, NoisyAndClean]) -> NoisyAndClean:
    noisy, clean = zip(*(patches[place] for place in sorted(patches)), strict=True)
    return np.stack(noisy), np.stack(clean)


def enlarged(patch: Floats, side: int) -> Floats:
    """With a soft kernel, since a lens is one."""
    if len(patch) == side:
        return patch
    centres = (np.arange(side, dtype=np.float32) + 0.5) * len(patch) / side - 0.5
    weights = np.exp(-2 * (centres[:, None] - np.arange(len(patch), dtype=np.float32)) ** 2)
    weights /= weights.sum(1, keepdims=True)
    larger: Floats = (weights @ np.moveaxis(patch, 2, 0) @ weights.T).transpose(1, 2, 0)
    return larger
