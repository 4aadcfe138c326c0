"""The noisy patches that quantization is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import GaussianNoise, as_stored
from hetgan_edge.data.patches import Patches
from hetgan_edge.images.pixels import Floats, with_channels


@dataclass(frozen=True)
class Calibration:
    """Crops of `samples`, or generated images if there are none."""

    samples: Sequence[Sample]
    channels: int
    noise: GaussianNoise

    def patches(self, count: int, side: int, seed: int) -> Floats:
        """(count, side, side, channels), as 8-bit files would hold them, 0 to 1."""
        if self.samples:
            crops = Patches(self.samples, self.channels, self.noise, clipped_share=1, seed=seed)
            return as_stored(crops.batch(0, range(count), side)[0])
        rng = np.random.default_rng(seed)
        clean = (with_channels(dead_leaves(side, rng), self.channels) for _ in range(count))
        return as_stored(np.stack([self.noise.add(image, rng) for image in clean]))
