"""The training loop: stages, the clock, validation, curves and checkpoints."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import nn

from hetgan_edge.cards import WeightsCard
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.errors import TrainingDivergedError
from hetgan_edge.models.weights import serialise_weights
from hetgan_edge.outputs import write_files
from hetgan_edge.progress import Progress
from hetgan_edge.tensors import as_batch
from hetgan_edge.training.checkpoint import Position, restore_state, serialise_state
from hetgan_edge.training.curves import Curves
from hetgan_edge.training.held_out import HeldOutImages
from hetgan_edge.training.learner import Learner
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Recipe
from hetgan_edge.training.teacher import Lessons, Teacher

STATE_FILE = "resume.state"
CHECKPOINT_SECONDS = 30.0
VALIDATE_STEPS = 500
LOG_STEPS = 10


@dataclass
class Run:
    """A run in progress. Every process holds one; only the first writes files."""

    recipe: Recipe
    network: nn.Module
    card: WeightsCard
    position: Position
    patches: PatchWorkers
    held_out: HeldOutImages
    machine: Machine
    folder: Path
    progress: Progress
    teacher: Teacher | None = None
    _lessons: Lessons | None = field(default=None, init=False)
    _curves: Curves | None = field(default=None, init=False)

    @property
    def weights(self) -> Path:
        return self.folder / f"{self.card.name}.safetensors"

    def score_start(self) -> None:
        """Note what the starting weights score, for a fine-tune to be compared with."""
        self._move(psnr_before=self._validate())

    def finish(self, resume: bool) -> None:
        """Train from `position` to the end of the last stage."""
        try:
            if self.machine.rank == 0:
                self._curves = Curves(self.folder / "curves", self.position.step + 1)
            for index in range(self.position.stage, len(self.recipe.stages)):
                torch.manual_seed(self.recipe.seed + index + 1)
                stage = self.recipe.stages[index]
                learner = Learner(self.network, self.recipe.model.channels, stage, self.machine)
                self._lessons = None
                if self.teacher and stage.teacher:
                    seed = self.recipe.seed
                    self._lessons = Lessons(self.teacher, self.patches, stage, self.machine, seed)
                if index > self.position.stage:
                    self._move(stage=index, stage_step=0, stage_seconds=0.0)
                elif resume:
                    restore_state(learner, self.folder / STATE_FILE)
                self._train_stage(learner)
        finally:
            self.patches.close()

    def _move(self, **changes: float) -> None:
        self.position = self.position.model_copy(update=changes)

    def _stage_done(self) -> float:
        """The share of the stage that is behind us: by steps, or by its part of `--minutes`."""
        at, stages = self.position, self.recipe.stages
        if at.minutes is None:
            return at.stage_step / stages[at.stage].steps
        share = stages[at.stage].steps / sum(stage.steps for stage in stages)
        return at.stage_seconds / (60 * at.minutes * share)

    def _train_stage(self, learner: Learner) -> None:
        saved_at = -math.inf
        while (done := self._stage_done()) < 1:
            if self.position.seconds - saved_at >= CHECKPOINT_SECONDS:
                self._save(learner)
                saved_at = self.position.seconds
            values = self._step(learner, done)
            step = self.position.step
            if step % LOG_STEPS == 0:
                self._log({f"training/{name}": value for name, value in values.items()})
            if step % VALIDATE_STEPS == 0:
                self._validate()
            self._report()
        learner.share_statistics()
        self._validate()
        self._save(learner)

    def _report(self) -> None:
        """The whole run's progress. A stage counts by its steps, as it does in `--minutes`."""
        assert self.card.training
        at, steps = self.position, [stage.steps for stage in self.recipe.stages]
        done = (sum(steps[: at.stage]) + steps[at.stage] * min(self._stage_done(), 1)) / sum(steps)
        score = self.card.training.validation_psnr
        held_out = "" if score is None else f", held-out {score:.2f} dB"
        left = math.ceil(at.seconds / done * (1 - done) / 60)
        stage = f"Stage {at.stage + 1} of {len(steps)}"
        self.progress(f"{stage}: step {at.step}{held_out}, about {left} min left", done)

    def _step(self, learner: Learner, done: float) -> dict[str, float]:
        at, stage, machine = self.position, learner.stage, self.machine
        started = time.perf_counter()
        places = range(machine.rank, stage.batch, machine.processes)
        if self._lessons:
            batch = self._lessons.batch(at.step, at.stage_step, places)
        else:
            batch = self.patches.batch(at.step, places, stage.patch)
        noisy, clean = (as_batch(images, machine.device) for images in batch)
        # Like its patches, a step's rounding noise must be the same after a resume.
        torch.manual_seed(hash((self.recipe.seed, at.step, machine.rank)))
        results = learner.step(noisy, clean, at.stage_step, done)
        numbers = [float(value) for value in results.values()]
        # Averaged, so that every process takes the same decisions about time and failure.
        shared = machine.average(torch.tensor([time.perf_counter() - started, *numbers]))
        seconds, *numbers = shared.tolist()
        self._require_finite(all(map(math.isfinite, numbers)))
        self._move(
            step=at.step + 1,
            stage_step=at.stage_step + 1,
            pixels=at.pixels + stage.batch * stage.patch**2,
            seconds=at.seconds + seconds,
            stage_seconds=at.stage_seconds + seconds,
        )
        rate = stage.rate_at(at.stage_step, done)
        return dict(zip(results, numbers, strict=True)) | {"rate": rate}

    def _require_finite(self, finite: bool) -> None:
        if not finite:
            raise TrainingDivergedError(
                f"training diverged at step {self.position.step + 1}; {self.weights} is the last "
                "good checkpoint. Lower the recipe's rate and start from it with --init"
            )

    def _log(self, values: dict[str, float]) -> None:
        if self._curves:
            self._curves.add(values, self.position.step)

    def _validate(self) -> float:
        score = self.held_out.psnr(self.network)
        self._require_finite(math.isfinite(score))
        self._log({"held_out/psnr": score})
        self._record(validation_psnr=round(score, 3))
        return round(score, 3)

    def _record(self, **changes: object) -> None:
        assert self.card.training
        training = self.card.training.model_copy(update=changes)
        self.card = self.card.model_copy(update={"training": training})

    def _save(self, learner: Learner) -> None:
        tensors = self.network.state_dict().values()
        self._require_finite(all(tensor.isfinite().all() for tensor in tensors))
        at = self.position
        self._record(steps=at.step, pixels=at.pixels, minutes=round(at.seconds / 60, 1))
        if self.machine.rank == 0:
            write_files(
                {
                    self.folder / STATE_FILE: serialise_state(learner, at, self.card),
                    self.weights: serialise_weights(self.network, self.card),
                }
            )
