"""Training patches. Each is a pure function of the seed, the step and its place in the batch.

So a resumed run sees the same data as an unbroken one, on any number of processes.
"""

from collections.abc import Sequence

import numpy as np

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import GaussianNoise, as_stored
from hetgan_edge.images.pixels import Floats, Pixels, pad_to, to_float

# Memory is bounded by drawing on a pool of decoded regions, which changes every round.
POOL_PIXELS = 256_000_000
REGION_SIDE = 1024
ROUND_STEPS = 2000

Region = tuple[int, int, int]  # sample index, top, left


class Patches:
    """Random crops, flips and quarter turns of `samples`, with noise for those that lack it."""

    def __init__(
        self,
        samples: Sequence[Sample],
        channels: int,
        noise: GaussianNoise,
        clipped_share: float,
        seed: int,
    ) -> None:
        self.samples, self.channels, self.seed = samples, channels, seed
        self.noise, self.clipped_share = noise, clipped_share
        self._round = -1
        self._pool: list[Region] = []
        self._decoded: dict[Region, list[Pixels]] = {}

    def batch(self, step: int, places: range, side: int) -> tuple[Floats, Floats]:
        """Noisy and clean patches (N, side, side, C) for these places in the step's batch."""
        if step // ROUND_STEPS != self._round:
            self._choose_pool(step // ROUND_STEPS)
        patches = [
            self._patch(np.random.default_rng([self.seed, 0, step, i]), side) for i in places
        ]
        return np.stack([noisy for noisy, _ in patches]), np.stack([clean for _, clean in patches])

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
        self._decoded = {key: self._decoded[key] for key in self._pool if key in self._decoded}

    def _region(self, region: Region) -> list[Pixels]:
        if region not in self._decoded:
            index, top, left = region
            self._decoded[region] = [
                image[top : top + REGION_SIDE, left : left + REGION_SIDE].copy()
                for image in self.samples[index].read(self.channels)
            ]
        return self._decoded[region]

    def _patch(self, rng: np.random.Generator, side: int) -> tuple[Floats, Floats]:
        region = self._pool[rng.integers(len(self._pool))]
        images = [pad_to(image, side, side) for image in self._region(region)]
        top, left = (rng.integers(length - side + 1) for length in images[0].shape[:2])
        turns, flip = int(rng.integers(4)), int(rng.choice((1, -1)))
        clean, *partner = (
            to_float(np.rot90(image[top : top + side, left : left + side], turns)[::flip])
            for image in images
        )
        if partner:
            return partner[0], clean
        noisy = self.noise.add(clean, rng)
        return (as_stored(noisy) if rng.random() < self.clipped_share else noisy), clean
