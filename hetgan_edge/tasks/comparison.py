"""Trying a model where the right outputs are known: on pairs, or on examples made from photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import Noise
from hetgan_edge.images.pixels import Floats
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tasks.readings import Model, Stated, in_other_colours, patch_psnr, readings
from hetgan_edge.tasks.task import Task

PATCHES = 12
OUTPUT_SIDE = 64

# In dB, on three patches in four, since a wrong reading can suit the bright ones.
CLEARLY_BETTER = 1.0
# Swapping red and blue costs far less, and some RGB models gain a tenth of a dB from it.
CLEARLY_BETTER_SWAPPED = 0.2
# A reading that spans this many units or more is one for levels of 255.
IN_LEVELS = 100


@dataclass(frozen=True)
class Comparison:
    """Generated images would not do for `samples`, since red and blue are alike in them."""

    model: Model
    task: Task
    samples: Sequence[Sample]

    def with_noise(self, noise: Noise) -> "Comparison":
        return replace(self, task=replace(self.task, noise=noise))

    @cached_property
    def examples(self) -> tuple[Floats, Floats]:
        side = min(OUTPUT_SIDE // self.task.signature.scale, self.model.largest_side or OUTPUT_SIDE)
        return Calibration(self.samples, self.task).patches(PATCHES, side, seed=0)

    @cached_property
    def baselines(self) -> Floats:
        return np.stack([self.task.baseline(patch) for patch in self.examples[0]])

    def gains(self, tried: Sequence[Preprocessing]) -> dict[Preprocessing, Floats]:
        """Each patch's dB over the baseline."""
        given, clean = self.examples
        results, unaided = self.model.results(given, tried), patch_psnr(self.baselines, clean)
        return {each: patch_psnr(images, clean) - unaided for each, images in results.items()}

    def gain(self, reading: Preprocessing) -> float:
        return float(self.gains([reading])[reading].mean())

    def best_reading(self, stated: Stated) -> Preprocessing:
        """The plainest that no other clearly beats."""
        signature = self.task.signature
        best = self._best(readings(signature, stated), CLEARLY_BETTER)
        best = self._best(
            [best, *in_other_colours(best, signature, stated, "ycbcr")], CLEARLY_BETTER
        )
        return self.best_order(best, stated)

    def best_order(self, reading: Preprocessing, stated: Stated) -> Preprocessing:
        swapped = in_other_colours(reading, self.task.signature, stated, "bgr")
        return self._best([reading, *swapped], CLEARLY_BETTER_SWAPPED)

    def _best(self, tried: list[Preprocessing], margin: float) -> Preprocessing:
        best, *others = tried
        gains = self.gains(tried) if others else {}
        # A working upscaler, or a model from RAW to RGB, need not beat its baseline.
        signature = self.task.signature
        resizes = signature.scale > 1 or signature.channels != signature.output_channels
        least = -CLEARLY_BETTER if resizes else CLEARLY_BETTER / 2
        for other in others:
            clear = (
                np.quantile(gains[other] - self._at_its_level(best, other, gains), 0.25) > margin
            )
            if clear and np.median(gains[other]) > least:
                made_up = self.task.name == "denoise" and not self.samples[0].noisy
                best = best if made_up and not self.model.keeps_contrast(other) else other
        return best

    def _at_its_level(
        self, best: Preprocessing, other: Preprocessing, gains: dict[Preprocessing, Floats]
    ) -> Floats:
        """What `other` has to beat.

        A wider range also tells a model a higher noise level, from which a timid one gains under
        any reading. So `best` is given that chance too, unless only levels of 255 work at all.
        """
        in_levels = other.gain >= IN_LEVELS and np.median(gains[best]) < CLEARLY_BETTER
        if in_levels or not (self.task.signature.takes_level and best.gain < other.gain):
            return gains[best]
        given, clean = self.examples
        told = np.concatenate([given[..., :-1], given[..., -1:] * other.gain / best.gain], 3)
        scores = patch_psnr(self.model.results(told, [best])[best], clean)
        return np.maximum(gains[best], scores - patch_psnr(self.baselines, clean))
