"""What turns a photo's fine grain into coarse: a digital zoom, smoothing with sharpening, JPEG.

Images are (height, width, 1 or 3), 0 to 1. A zoom or a filter changes the scene as it does the
noise, so it is applied to the clean image too. JPEG's damage is part of the noise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from hetgan_edge.data.camera import blur, through_jpeg
from hetgan_edge.images.pixels import Floats, from_float, to_float, with_channels
from hetgan_edge.images.resizing import resized

LARGEST_ZOOM = 3.3
FILTERS = (Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BILINEAR)
JPEG_QUALITY = (60, 98)

NoisyAndClean = tuple[Floats, Floats]  # noisy, clean
Operation = Callable[[Floats, Floats], NoisyAndClean]


@dataclass(frozen=True)
class Coarsening:
    """Steps in a drawn order, which together enlarge a pair `zoom` times."""

    zoom: float
    steps: tuple[Operation, ...]

    def span(self, side: int) -> int:
        """The side that becomes at least `side`."""
        return math.ceil(side / self.zoom)

    def __call__(self, noisy: Floats, clean: Floats) -> NoisyAndClean:
        for step in self.steps:
            noisy, clean = step(noisy, clean)
        return noisy.clip(0, 1), clean.clip(0, 1)


def draw_coarsening(rng: np.random.Generator) -> Coarsening:
    zoomed, softened = ((True, False), (False, True), (True, True))[
        rng.choice(3, p=(0.5, 0.3, 0.2))
    ]
    zoom = rng.uniform(1.1, LARGEST_ZOOM) if zoomed else 1.0
    steps = [_enlarging(zoom, rng)] * zoomed + [_softening(rng)] * softened
    steps += [_compressing(rng)] * (rng.random() < 0.4)
    return Coarsening(zoom, tuple(steps[index] for index in rng.permutation(len(steps))))


def softened(image: Floats, softness: float, amount: float, radius: float) -> Floats:
    """A Gaussian blur, and then an unsharp mask."""
    soft = blur(image, softness)
    return soft + np.float32(amount) * (soft - blur(soft, radius))


def _enlarging(zoom: float, rng: np.random.Generator) -> Operation:
    kernel = FILTERS[rng.choice(len(FILTERS), p=(0.5, 0.25, 0.25))]

    def step(noisy: Floats, clean: Floats) -> NoisyAndClean:
        height, width = (math.ceil(side * zoom) for side in clean.shape[:2])
        return resized(noisy, height, width, kernel), resized(clean, height, width, kernel)

    return step


def _softening(rng: np.random.Generator) -> Operation:
    settings = rng.uniform(0.5, 1.5), rng.uniform(0, 2.2), rng.uniform(0.8, 2.5)
    return lambda noisy, clean: (softened(noisy, *settings), softened(clean, *settings))


def _compressing(rng: np.random.Generator) -> Operation:
    quality = int(rng.integers(*JPEG_QUALITY))

    def step(noisy: Floats, clean: Floats) -> NoisyAndClean:
        stored = through_jpeg(from_float(with_channels(noisy, 3), np.uint8), quality, rng)
        return with_channels(to_float(stored), clean.shape[2]), clean

    return step
