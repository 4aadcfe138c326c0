"""Distillation: a teacher's outputs as the targets of a stage."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from hetgan_edge.cards import TeacherRecord
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.data.patches import NoisyAndClean
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.weights import load_network
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.tensors import as_batch, as_images
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Stage

# A patch that is used more than once is this much larger, so that each use is another crop.
MARGIN = 32
POOL_PIXELS = 16_000_000
# So that the first steps do not all see one batch.
HEAD_START = 8


@dataclass(frozen=True)
class Teacher:
    """`denoise` maps patches (N, height, width, `channels`) on a machine to the same."""

    record: TeacherRecord
    channels: int
    denoise: Callable[[Machine, Floats], Floats]


def checkpoint_teacher(model: str | Path) -> Teacher:
    """One of ours runs in PyTorch, on the training's device and in its precision."""
    path, network = locate(model), load_network(model)
    card = read_weights_card(path)

    @torch.no_grad()
    def denoise(machine: Machine, patches: Floats) -> Floats:
        height, width = patches.shape[1:3]
        amounts = [(0, round_up(side, card.layout.stride) - side) for side in (height, width)]
        batch = as_batch(np.pad(patches, [(0, 0), *amounts, (0, 0)], "symmetric"), machine.device)
        network.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        with machine.autocast():
            return as_images(network(batch))[:, :height, :width]

    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    record = TeacherRecord(name=card.name, sha256=sha256, training=card.training)
    return Teacher(record, card.layout.channels, denoise)


def taught(
    teacher: Teacher, machine: Machine, share: float, noisy: Floats, clean: Floats
) -> Floats:
    """Targets with this share of the teacher's output.

    Below a share of 1 the clean images are real, and one that has no noise is its own target.
    """
    output = teacher.denoise(machine, noisy).clip(0, 1)
    noise_free = (noisy == clean).all((1, 2, 3), keepdims=True) & (share < 1)
    return np.where(noise_free, clean, clean + np.float32(share) * (output - clean))


class Lessons:
    """A stage's batches, cut from patches that the teacher has seen, each about `reuse` times.

    Like plain patches, a batch follows from its step alone, so a resumed run sees the same.
    """

    def __init__(
        self, teacher: Teacher, patches: PatchWorkers, stage: Stage, machine: Machine, seed: int
    ) -> None:
        self._teacher, self._patches, self._stage, self._machine = teacher, patches, stage, machine
        self._seed, self._side = seed, stage.patch + MARGIN * (stage.reuse > 1)
        self._pool: dict[int, Floats] = {}

    def batch(self, step: int, stage_step: int, places: range) -> NoisyAndClean:
        stage, first = self._stage, step - stage_step
        if stage.reuse == 1:
            return self._lesson(step, places)
        share = (stage.patch / self._side) ** 2 / stage.reuse
        newest = HEAD_START + math.floor(stage_step * share)
        count = min(max(POOL_PIXELS // (stage.batch * self._side**2), HEAD_START), newest + 1)
        self._pool = {index: self._pool[index] for index in self._pool if index > newest - count}
        crops = []
        for row, place in enumerate(places):
            rng = np.random.default_rng([self._seed, 2, step, place])
            # The newer have been used less.
            index = newest - int(rng.integers(count, size=2).min())
            if index not in self._pool:
                self._pool[index] = np.stack(self._lesson(first + index, places), 1, dtype="f2")
            top, left = rng.integers(MARGIN + 1, size=2)
            both = self._pool[index][row, :, top : top + stage.patch, left : left + stage.patch]
            crops.append(np.rot90(both, int(rng.integers(4)), (1, 2))[:, :: rng.choice((1, -1))])
        noisy, targets = np.stack(crops, 1, dtype=np.float32)
        return noisy, targets

    def _lesson(self, index: int, places: range) -> NoisyAndClean:
        noisy, clean = self._patches.batch(index, places, self._side)
        return noisy, taught(self._teacher, self._machine, self._stage.teacher, noisy, clean)
