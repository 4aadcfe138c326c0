"""A run that has been asked for: begun or resumed, and then trained to its end."""

import hashlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import nn

from hetgan_edge.cards import DataSet, Training, WeightsCard
from hetgan_edge.data.arrays import as_mosaics
from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.noise import NO_NOISE
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.data.patches import Patches
from hetgan_edge.data.raw_patches import RawPatches
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import read_weights_card
from hetgan_edge.models.weights import build_network
from hetgan_edge.outputs import require_writable
from hetgan_edge.progress import Progress, silent
from hetgan_edge.training import arguments
from hetgan_edge.training.checkpoint import Position, read_position, restore_network
from hetgan_edge.training.held_out import HeldOutImages, split
from hetgan_edge.training.loop import STATE_FILE, Run
from hetgan_edge.training.machine import Machine, open_machine
from hetgan_edge.training.recipe import Recipe
from hetgan_edge.training.targets import require_clean_targets
from hetgan_edge.training.teacher import Teacher

# Weights to start from, and the card of those that they came from, if they have one.
Start = tuple[nn.Module, WeightsCard | None]


@dataclass(frozen=True)
class TrainResult:
    """`psnr_before` is a fine-tune's held-out score at its start; the card has that at its end."""

    weights: Path
    card: WeightsCard
    psnr_before: float | None = None
    got_worse: bool = False


@dataclass(frozen=True)
class Job:
    """A run that is asked for. `folders` has each data folder's samples.

    `network` is the user's own, which the plan's layout only describes.
    """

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
    network: nn.Module | None = None

    @property
    def samples(self) -> list[Sample]:
        return [sample for found in self.folders.values() for sample in found]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr([(s.name, s.size) for s in self.samples]).encode()).hexdigest()


def list_data(data: object) -> dict[Path, list[Sample]]:
    paths = arguments.data_folders(data)
    folders = {path.resolve(): list(map(_for_training, list_samples(path))) for path in paths}
    if sum(map(len, folders.values())) < 2:
        raise InputError(f"{', '.join(map(str, paths))}: training needs two images or more")
    return folders


def _for_training(sample: Sample) -> Sample:
    """A DNG with no partner is a clean target, as a photo is."""
    return replace(as_mosaics(sample), noisy=sample.noisy)


def run_job(job: Job, start: Start | None, progress: Progress) -> TrainResult:
    plan, folder = job.plan, job.folder
    require_writable(folder)
    with open_machine() as machine, torch.random.fork_rng(devices=[]):
        arguments.check_stages(plan, machine, job.teacher)
        arguments.check_raw(plan, job.samples)
        card, position = _resumed(job) if job.resume else _begun(job, start, machine)
        torch.manual_seed(plan.seed)
        given = start[0] if start else job.network
        network = build_network(plan.model) if given is None else given
        if job.resume:
            restore_network(network, folder / STATE_FILE)
        # A user's layers may `view` their tensors, which needs the usual order in memory.
        order = torch.channels_last if job.network is None else torch.contiguous_format
        network.to(machine.device, memory_format=order)  # type: ignore[call-overload]
        if job.network is not None:
            network.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
        seen, unseen = split(job.samples)
        patches = PatchWorkers(_patches(seen, plan), job.workers, machine.spare_cores())
        label = None
        if job.teacher and all(stage.teacher == 1 for stage in plan.stages):
            label = partial(job.teacher.denoise, machine)
        model = plan.model
        held_out = HeldOutImages(
            unseen, model.channels, plan.noise, machine.device, model.stride, label
        )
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
    raw = plan.model.channels == 4
    return (RawPatches if raw else Patches)(
        samples,
        3 if raw else plan.model.channels,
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
        before=start[1].training if start and start[1] else None,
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
