"""`train`: checks the request, then starts, fine-tunes or resumes a run."""

import hashlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

from hetgan_edge.cards import DataSet, Training, WeightsCard
from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.noise import NO_NOISE
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.data.patches import Patches
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.growth import can_grow, grow
from hetgan_edge.models.pruning import can_prune, prune
from hetgan_edge.models.weights import build_network, load_network
from hetgan_edge.outputs import require_writable
from hetgan_edge.progress import Progress, silent
from hetgan_edge.training import arguments
from hetgan_edge.training.checkpoint import Position, read_position, restore_network
from hetgan_edge.training.held_out import HeldOut, split
from hetgan_edge.training.loop import STATE_FILE, Run
from hetgan_edge.training.machine import Machine, open_machine
from hetgan_edge.training.recipe import Recipe, is_bundled_recipe, load_recipe
from hetgan_edge.training.targets import require_clean_targets
from hetgan_edge.training.teacher import Teacher, checkpoint_teacher

# Weights to start from, and the card of those that they came from.
Start = tuple[nn.Module, WeightsCard]


@dataclass(frozen=True)
class TrainResult:
    """`psnr_before` is a fine-tune's held-out score at its start; the card has that at its end."""

    weights: Path
    card: WeightsCard
    psnr_before: float | None = None
    got_worse: bool = False


@dataclass(frozen=True)
class Job:
    """A run that is asked for. `folders` has each data folder's samples."""

    plan: Recipe
    folders: dict[Path, list[Sample]]
    folder: Path
    _: KW_ONLY
    minutes: float | None
    name: str | None
    resume: bool
    allow_noisy: bool
    workers: int | None
    teacher: Teacher | None

    @property
    def samples(self) -> list[Sample]:
        return [sample for found in self.folders.values() for sample in found]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr([(s.name, s.size) for s in self.samples]).encode()).hexdigest()


def train(
    recipe: str | Path,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    minutes: float | None = None,
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    name: str | None = None,
    resume: bool = False,
    allow_noisy: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Train `recipe` on the folders in `data` and write `<output>/<name>.safetensors`.

    `minutes` fits the whole schedule into that time, in place of the recipe's steps. `init`
    gives the starting weights, in place of the recipe's. `teacher` is the checkpoint that stages
    with a `teacher` share learn from. `name` is by default the recipe's, with `-custom` added if a
    bundled model has it. `resume` goes on from the last checkpoint in `output`. `allow_noisy`
    accepts targets that look noisy. `workers` is the number of processes that make patches; by
    default, spare cores are used.
    """
    recipe = arguments.name_or_path(recipe, "recipe")
    plan, folder = load_recipe(recipe), arguments.run_folder(output)
    init = plan.init if init is None else arguments.name_or_path(init, "init")
    teacher = None if teacher is None else arguments.name_or_path(teacher, "teacher")
    arguments.check_numbers(minutes, workers)
    if resume:
        plan = _resumed_plan(folder / STATE_FILE, plan, is_bundled_recipe(recipe))
    job = Job(
        plan,
        list_data(data),
        folder,
        minutes=minutes,
        name=name,
        resume=resume,
        allow_noisy=allow_noisy,
        workers=workers,
        teacher=None if teacher is None else checkpoint_teacher(teacher),
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        start = None if init is None or resume else _starting_weights(init, plan, bool(teacher))
    return run_job(job, start, progress)


def list_data(data: object) -> dict[Path, list[Sample]]:
    paths = arguments.data_folders(data)
    folders = {path.resolve(): list_samples(path) for path in paths}
    if sum(map(len, folders.values())) < 2:
        raise InputError(f"{', '.join(map(str, paths))}: training needs two images or more")
    return folders


def run_job(job: Job, start: Start | None, progress: Progress) -> TrainResult:
    plan, folder = job.plan, job.folder
    require_writable(folder)
    with open_machine() as machine, torch.random.fork_rng(devices=[]):
        arguments.check_stages(plan, machine, job.teacher)
        card, position = _resumed(job) if job.resume else _begun(job, start, machine)
        torch.manual_seed(plan.seed)
        network = start[0] if start else build_network(plan.model)
        if job.resume:
            restore_network(network, folder / STATE_FILE)
        network.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        seen, unseen = split(job.samples)
        patches = PatchWorkers(_patches(seen, plan), job.workers, machine.spare_cores())
        label = None
        if job.teacher and all(stage.teacher == 1 for stage in plan.stages):
            label = partial(job.teacher.denoise, machine)
        model = plan.model
        held_out = HeldOut(unseen, model.channels, plan.noise, machine.device, model.stride, label)
        machine.average(torch.zeros(1))  # No process writes until all have checked the folder.
        report = progress if machine.rank == 0 else silent
        run = Run(
            plan, network, card, position, patches, held_out, machine, folder, report, job.teacher
        )
        if start:
            run.score_start()
        run.finish(job.resume)
    assert run.card.training
    before, after = run.position.psnr_before, run.card.training.validation_psnr
    worse = before is not None and after is not None and after < before
    return TrainResult(run.weights, run.card, before, worse)


def _patches(samples: Sequence[Sample], plan: Recipe) -> Patches:
    return Patches(
        samples,
        plan.model.channels,
        plan.noise,
        plan.clipped_share,
        plan.seed,
        plan.grey_share,
        plan.pair_share,
        plan.graphics_share,
        plan.texture_share,
    )


def _begun(job: Job, start: Start | None, machine: Machine) -> tuple[WeightsCard, Position]:
    plan, name = job.plan, arguments.model_name(job.plan, job.name)
    for existing in (job.folder / STATE_FILE, job.folder / f"{name}.safetensors"):
        if existing.exists():
            raise InputError(f"{existing}: exists; pass --resume, or choose another folder")
    for path, found in () if job.allow_noisy else job.folders.items():
        require_clean_targets(path, found)
    record = Training(
        recipe=plan.model_dump(mode="json"),
        data=[
            DataSet(name=arguments.readable(path.name), images=len(found))
            for path, found in job.folders.items()
        ],
        steps=0,
        pixels=0,
        minutes=0,
        hardware=str(machine),
        before=start[1].training if start else None,
        teacher=job.teacher.record if job.teacher else None,
    )
    # A student of noisy photos meets only their noise, as a model of pairs does.
    added = any(s.noisy is None for s in job.samples) and not (
        job.teacher and plan.noise == NO_NOISE
    )
    card = WeightsCard(
        name=name, layout=plan.model, noise=plan.noise if added else None, training=record
    )
    return card, Position(data=job.digest, minutes=job.minutes)


def _resumed_plan(state: Path, asked: Recipe, bundled: bool) -> Recipe:
    """A bundled recipe may have changed since the run began, and the run keeps its own."""
    read_position(state)
    record = read_weights_card(state).training
    plan = record and Recipe.parse(record.recipe, state)
    if not plan or not (plan.name == asked.name if bundled else plan == asked):
        raise InputError(f"{state}: was started with another recipe; use --init to change it")
    return plan


def _resumed(job: Job) -> tuple[WeightsCard, Position]:
    state = job.folder / STATE_FILE
    position, card = read_position(state), read_weights_card(state)
    if position.data != job.digest:
        raise InputError(f"{state}: was started on other images; use --init to change them")
    if job.name not in (None, card.name):
        raise InputError(f"{state}: is a run named {card.name}, not {job.name}")
    taught_by = card.training and card.training.teacher
    if taught_by and job.teacher and taught_by.sha256 != job.teacher.record.sha256:
        raise InputError(f"{state}: was started with another teacher, {taught_by.name}")
    return card, position.model_copy(update={"minutes": job.minutes or position.minutes})


def _starting_weights(init: str | Path, plan: Recipe, taught: bool) -> Start:
    """Growing keeps a network's function. Pruning does not, so it is only for a student."""
    card = read_weights_card(locate(init))
    if can_grow(card.layout, plan.model):
        return grow(load_network(init), card.layout, plan.model), card
    if taught and can_prune(card.layout, plan.model):
        return prune(load_network(init), plan.model), card
    raise InputError(f"{init}: its layout ({card.layout}) is not the recipe's ({plan.model})")
