"""The images that training never sees, and the network's PSNR on them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import MixedNoise, Noise, Part, as_stored
from hetgan_edge.data.raw_patches import RawPatches
from hetgan_edge.images.pixels import Floats, centre_crop, pad_to, to_float
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.tensors import as_batch
from hetgan_edge.training.losses import mse

MOST_HELD_OUT = 16
CROP_SIDE = 160
RAW_PATCHES = 96
# 60 dB, about the error of rounding to 8 bits. A crop with no noise could score without limit.
SMALLEST_ERROR = 1e-6


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Training and held-out samples. No seed is involved, so fine-tuning holds out the same."""
    count = min(max(len(samples) // 20, 1), MOST_HELD_OUT)
    held = {(2 * i + 1) * len(samples) // (2 * count) for i in range(count)}
    return [s for i, s in enumerate(samples) if i not in held], [samples[i] for i in sorted(held)]


class HeldOutImages:
    """Centre crops of `samples`, with fixed noise that is clipped and rounded as in a file.

    A clean crop gets every part of a mixed noise in turn, and each counts by its share. With
    `label`, that gives each target from the input, for photos that have no reference. Four channels
    are RAW, and get seeded patches like training's.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        channels: int,
        noise: Noise,
        device: torch.device,
        stride: int = 1,
        label: Callable[[Floats], Floats] | None = None,
    ) -> None:
        rng = np.random.default_rng(0)
        parts = noise.parts if isinstance(noise, MixedNoise) else [Part(share=1, noise=noise)]
        total = sum(part.share for part in parts)
        self._pairs: list[tuple[Tensor, Tensor]] = []
        self._weights: list[float] = []
        if channels == 4:
            side = round_up(CROP_SIDE // 2, stride)
            patches = RawPatches(samples, 3, noise, 0, seed=0).batch(0, range(RAW_PATCHES), side)
            self._pairs.append((as_batch(patches[0], device), as_batch(patches[1], device)))
            self._weights = [1.0] * RAW_PATCHES
        for sample in samples if channels < 4 else ():
            crops = [centre_crop(image, CROP_SIDE) for image in sample.read(channels)]
            sides = [round_up(side, stride) for side in crops[0].shape[:2]]
            clean, *partner = (to_float(pad_to(crop, *sides)) for crop in crops)
            versions = partner or [as_stored(part.noise.add(clean, rng)) for part in parts]
            for noisy in versions:
                target = label(noisy[None]) if label else clean[None]
                self._pairs.append((as_batch(noisy[None], device), as_batch(target, device)))
            self._weights += [1.0] if partner else [part.share / total for part in parts]

    @torch.no_grad()
    def psnr(self, network: nn.Module) -> float:
        modes = {module: module.training for module in network.modules()}
        network.eval()
        errors = torch.cat([mse(network(noisy).clamp(0, 1), clean) for noisy, clean in self._pairs])
        for module, training in modes.items():
            module.training = training
        scores = -10 * errors.clamp(min=SMALLEST_ERROR).log10()
        return float(np.average(scores.tolist(), weights=self._weights))
