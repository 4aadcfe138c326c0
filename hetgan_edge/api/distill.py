"""`distill`: a quicker edge network that gives nearly what a slower model does."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np

from hetgan_edge.cards import TeacherRecord, WeightsCard
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, GaussianNoise
from hetgan_edge.data.patches import Patches
from hetgan_edge.distillation.comparison import AgainstTeacher, compare
from hetgan_edge.distillation.students import (
    RECIPE,
    choose_layout,
    ms_per_megapixel,
    nearest_start,
)
from hetgan_edge.errors import InputError
from hetgan_edge.export.exporter import QUICK_INT8, for_timing, in_float
from hetgan_edge.export.opening import open_model
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import is_bundled, locate, read_weights_card
from hetgan_edge.options import Model, Sigma, given_noise, is_exported
from hetgan_edge.photos.model import for_photos
from hetgan_edge.photos.strength import Strength
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.training import arguments
from hetgan_edge.training.held_out import split
from hetgan_edge.training.job import Job, Start, list_data, run_job
from hetgan_edge.training.loop import STATE_FILE
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Recipe, load_recipe
from hetgan_edge.training.teacher import Teacher, checkpoint_teacher

DEFAULT_MINUTES = 10.0
# About this share of the time goes to the teacher, whose outputs are reused to keep it so.
TEACHER_TIME = 0.3
# A training step takes about this many times as long as the student's int8 file does.
STEP_COST = 25
TRIED_PATCHES, TRIED_SIDE = 8, 96


@dataclass(frozen=True)
class DistillResult:
    """`comparison` is of the student's int8 file, on photos that training did not see."""

    weights: Path
    card: WeightsCard
    comparison: AgainstTeacher
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not self.comparison.shortfalls


def distill(
    teacher: Model,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    sigma: Sigma | None = None,
    speedup: float = 4.0,
    minutes: float | None = None,
    name: str | None = None,
    resume: bool = False,
    allow_noisy: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> DistillResult:
    """Train a student of `teacher` that is `speedup` times as fast, as int8 files.

    `data` holds noisy photos, pairs or, with `sigma`, clean photos. The student is written to
    `<output>/<name>.safetensors`. The other arguments are those of `train`.
    """
    if not (isinstance(speedup, Real) and 0 < speedup < math.inf):
        raise InputError(f"--speedup must be above 0, not {speedup!r}")
    arguments.check_numbers(minutes, workers)
    folder, noise, folders = arguments.run_folder(output), given_noise(sigma), list_data(data)
    samples = [sample for found in folders.values() for sample in found]
    pairs = [sample.noisy is not None for sample in samples]
    if any(pairs) != all(pairs) and not noise:
        raise InputError("--data mixes pairs with other photos; if those are clean, pass --sigma")
    progress("Reading the model", 0.0)
    denoiser, tutor = _open_teacher(teacher, noise)
    progress("Timing the teacher", 0.0)
    timed = _as_shipped(teacher, denoiser)
    if resume:
        plan, start = _plan_of(folder / STATE_FILE, noise), None
    else:
        progress("Choosing a student", 0.0)
        most_ms = ms_per_megapixel(timed) / speedup
        plan, start = _new_plan(tutor, samples, noise, most_ms, name)
    job = Job(
        plan,
        folders,
        folder,
        minutes=DEFAULT_MINUTES if minutes is None and not resume else minutes,
        name=name,
        resume=resume,
        allow_noisy=allow_noisy or not (noise or all(pairs)),
        workers=workers,
        teacher=tutor,
    )
    trained = run_job(job, start, progress)
    unseen = split(samples)[1]
    comparison = compare(trained.weights, denoiser, timed, unseen, noise, speedup, progress)
    return DistillResult(trained.weights, trained.card, comparison, _terms(trained.card))


def _open_teacher(model: Model, noise: GaussianNoise | None) -> tuple[Denoiser, Teacher]:
    """In float, where it has a float form."""
    denoiser = open_model(locate(model) if isinstance(model, str) and is_bundled(model) else model)
    if denoiser.engine.largest_side and not denoiser.engine.quantized:
        with suppress(InputError):  # Converted, it takes patches and photos of any size.
            denoiser = in_float(model)
    signature, level = denoiser.engine.signature, None
    if signature.has_extra_plane:
        if not noise or isinstance(noise.sigma, tuple):
            raise InputError(f"{denoiser.name}: takes a noise level, so it needs one --sigma")
        level = noise.sigma
    elif not signature.is_plain:
        raise InputError(f"{denoiser.name}: maps {signature}, not a photo to one of its size")
    denoiser = for_photos(denoiser, Strength(), level, None)
    if isinstance(model, str | Path) and not is_exported(model):
        return denoiser, checkpoint_teacher(model)

    def denoise(_: Machine, patches: Floats) -> Floats:
        return np.stack([denoiser(patch) for patch in patches])

    name = Path(model).stem if isinstance(model, str | Path) else type(model).__name__.lower()
    record = TeacherRecord(name=arguments.readable(name), sha256=denoiser.sha256)
    return denoiser, Teacher(record, signature.output_channels, denoise)


def _as_shipped(model: Model, denoiser: Denoiser) -> Denoiser:
    """The teacher's int8 file, or else the teacher as it is, on one thread."""
    if not denoiser.engine.quantized:
        with suppress(InputError):
            return replace(for_timing(model, QUICK_INT8)[0], sigma=denoiser.sigma)
    return replace(open_model(model, 1), sigma=denoiser.sigma)


def _new_plan(
    teacher: Teacher,
    samples: list[Sample],
    noise: GaussianNoise | None,
    most_ms: float,
    name: str | None,
) -> tuple[Recipe, Start]:
    layout, student_ms = choose_layout(teacher.channels, most_ms)
    patches = Patches(split(samples)[0], teacher.channels, noise or NO_NOISE, 1, seed=0)
    noisy, _ = patches.batch(0, range(TRIED_PATCHES), TRIED_SIDE)
    machine = Machine.plain()
    teacher.denoise(machine, noisy[:1])  # A runtime sets itself up on its first image.
    started = time.perf_counter()
    wanted = teacher.denoise(machine, noisy).clip(0, 1)
    teacher_ms = (time.perf_counter() - started) * 1e9 / noisy[..., 0].size
    reuse = teacher_ms / (STEP_COST * student_ms) * (1 - TEACHER_TIME) / TEACHER_TIME
    has_references = bool(noise or samples[0].noisy)
    plan = load_recipe(RECIPE)
    changes = {"reuse": min(max(round(reuse, 1), 1.0), 100.0)} | (
        {} if has_references else {"teacher": 1.0}
    )
    fields = {
        "name": name or f"{teacher.record.name[:150].lstrip('.')}-fast",
        "model": layout,
        "noise": noise or NO_NOISE,
        "stages": [stage.model_copy(update=changes) for stage in plan.stages],
    }
    return plan.model_copy(update=fields), nearest_start(layout, noisy, wanted)


def _plan_of(state: Path, noise: GaussianNoise | None) -> Recipe:
    """A run keeps the student that it chose."""
    record = read_weights_card(state).training
    plan = Recipe.parse(record and record.recipe, state)
    if plan.noise != (noise or NO_NOISE):
        raise InputError(f"{state}: was started with other noise ({plan.noise})")
    return plan


def _terms(card: WeightsCard) -> list[str]:
    """The student keeps something of the bundled weights that it started from."""
    terms = (data.terms or "" for record in card.lineage() for data in record.data)
    note = "It started from weights that saw data for non-commercial use, which its card lists."
    return [note] * any("non-commercial" in each for each in terms)
