"""The noisy patches that quantization is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.data.examples import example, with_level
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, Noise, as_stored, draw
from hetgan_edge.data.patches import Patches
from hetgan_edge.images.pixels import Floats, with_channels
from hetgan_edge.signature import Signature


@dataclass(frozen=True)
class Calibration:
    """Crops of `samples`, or generated images if there are none.

    With `clean_targets`, QAT learns to give the clean patch rather than the float model's output.
    `signature` is needed for any model but a plain denoiser.
    """

    samples: Sequence[Sample]
    channels: int
    noise: Noise
    clean_targets: bool = False
    signature: Signature | None = None

    def patches(self, count: int, side: int, seed: int) -> tuple[Floats, Floats]:
        """Noisy, as 8-bit files would hold them, and clean: (count, side, side, channels)."""
        if self.signature and self.signature.kind != "denoiser":
            return self._examples(self.signature, count, side, seed)
        if self.samples:
            noisy, clean = self._crops.batch(seed, range(count), side)
            return as_stored(noisy), clean
        rng = np.random.default_rng(seed)
        pairs = []
        for _ in range(count):
            image = with_channels(dead_leaves(side, rng), self.channels)
            pairs.append((as_stored(draw(self.noise, rng).add(image, rng)), image))
        return np.stack([noisy for noisy, _ in pairs]), np.stack([clean for _, clean in pairs])

    def _examples(
        self, signature: Signature, count: int, side: int, seed: int
    ) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([seed, 1])
        noisy, photos = self._photos.patches(count, side * signature.scale, seed)
        if self.samples and self.samples[0].noisy:
            return as_stored(np.stack([*map(with_level, noisy, photos)])), photos
        pairs = [
            example(signature, each, draw(self.noise, rng), rng, np.float32) for each in photos
        ]
        given, clean = (np.stack(half) for half in zip(*pairs, strict=True))
        return as_stored(given), clean

    @cached_property
    def _photos(self) -> "Calibration":
        return Calibration(self.samples, self.channels, NO_NOISE)

    @cached_property
    def _crops(self) -> Patches:
        return Patches(self.samples, self.channels, self.noise, clipped_share=1, seed=0)
