"""`train`: checks the request, then starts, fine-tunes or resumes a run."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from hetgan_edge.cards import DataSet, Training, WeightsCard
from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.data.patches import Patches
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.growth import can_grow, grow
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


@dataclass(frozen=True)
class TrainResult:
    """`psnr_before` is a fine-tune's held-out score at its start; the card has that at its end."""

    weights: Path
    card: WeightsCard
    psnr_before: float | None = None
    got_worse: bool = False


def train(
    recipe: str | Path,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    minutes: float | None = None,
    init: str | Path | None = None,
    name: str | None = None,
    resume: bool = False,
    allow_noisy: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Train `recipe` on the folders in `data` and write `<output>/<name>.safetensors`.

    `minutes` fits the whole schedule into that time, in place of the recipe's steps. `init`
    gives the starting weights, in place of the recipe's. `name` is by default the recipe's, with
    `-custom` added if a bundled model has it. `resume` goes on from the last checkpoint in
    `output`. `allow_noisy` accepts targets that look noisy. `workers` is the number of processes
    that make patches; by default, spare cores are used.
    """
    recipe = arguments.name_or_path(recipe, "recipe")
    plan, folder = load_recipe(recipe), arguments.run_folder(output)
    init = plan.init if init is None else arguments.name_or_path(init, "init")
    arguments.check_numbers(minutes, workers)
    paths = arguments.data_folders(data)
    folders = {path.resolve(): list_samples(path) for path in paths}
    samples = [sample for found in folders.values() for sample in found]
    if len(samples) < 2:
        raise InputError(f"{', '.join(map(str, paths))}: training needs two images or more")
    digest = hashlib.sha256(repr([(s.name, s.size) for s in samples]).encode()).hexdigest()

    require_writable(folder)
    if resume:
        plan, card, position = _resumed(
            folder / STATE_FILE, plan, is_bundled_recipe(recipe), digest, minutes
        )
        if name not in (None, card.name):
            raise InputError(f"{folder / STATE_FILE}: is a run named {card.name}, not {name}")
    else:
        name = arguments.model_name(plan, name)
        for existing in (folder / STATE_FILE, folder / f"{name}.safetensors"):
            if existing.exists():
                raise InputError(f"{existing}: exists; pass --resume, or choose another folder")
        for path, found in () if allow_noisy else folders.items():
            require_clean_targets(path, found)
    start = None if init is None or resume else _starting_card(init, plan)

    with open_machine() as machine, torch.random.fork_rng(devices=[]):
        _check_stages(plan, machine, recipe)
        torch.manual_seed(plan.seed)
        if init and start:
            network = grow(load_network(init), start.layout, plan.model)
        else:
            network = build_network(plan.model)
        if resume:
            restore_network(network, folder / STATE_FILE)
        network.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if not resume:
            position = Position(data=digest, minutes=minutes)
            record = Training(
                recipe=plan.model_dump(mode="json"),
                data=[
                    DataSet(name=arguments.readable(path.name), images=len(found))
                    for path, found in folders.items()
                ],
                steps=0,
                pixels=0,
                minutes=0,
                hardware=str(machine),
                before=start.training if start else None,
            )
            noise = plan.noise if any(sample.noisy is None for sample in samples) else None
            assert name
            card = WeightsCard(name=name, layout=plan.model, noise=noise, training=record)
        seen, unseen = split(samples)
        patches = PatchWorkers(_patches(seen, plan), workers, machine.spare_cores())
        held_out = HeldOut(
            unseen, plan.model.channels, plan.noise, machine.device, plan.model.stride
        )
        machine.average(torch.zeros(1))  # No process writes until all have checked the folder.
        report = progress if machine.rank == 0 else silent
        run = Run(plan, network, card, position, patches, held_out, machine, folder, report)
        if start:
            run.score_start()
        run.finish(resume)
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


def _resumed(
    state: Path, asked: Recipe, bundled: bool, digest: str, minutes: float | None
) -> tuple[Recipe, WeightsCard, Position]:
    """A bundled recipe may have changed since the run began, and the run keeps its own."""
    position, card = read_position(state), read_weights_card(state)
    plan = card.training and Recipe.parse(card.training.recipe, state)
    if not plan or not (plan.name == asked.name if bundled else plan == asked):
        raise InputError(f"{state}: was started with another recipe; use --init to change it")
    if position.data != digest:
        raise InputError(f"{state}: was started on other images; use --init to change them")
    return (
        plan,
        card,
        position if minutes is None else position.model_copy(update={"minutes": minutes}),
    )


def _starting_card(init: str | Path, plan: Recipe) -> WeightsCard:
    card = read_weights_card(locate(init))
    if not can_grow(card.layout, plan.model):
        raise InputError(f"{init}: its layout ({card.layout}) is not the recipe's ({plan.model})")
    return card


def _check_stages(plan: Recipe, machine: Machine, source: object) -> None:
    for stage in plan.stages:
        if stage.symmetric and plan.model.family != "edge":
            raise InputError(f"{source}: only an edge network can be symmetric")
        if stage.rounding_offset and plan.model.family != "edge":
            raise InputError(f"{source}: rounding_offset is only for edge networks")
        if stage.rounding_noise and plan.model.family == "dense":
            raise InputError(f"{source}: rounding_noise is only for HetGAN and edge networks")
        if stage.patch % plan.model.stride:
            raise InputError(f"{source}: this network's patch must divide by {plan.model.stride}")
        if stage.batch % machine.processes:
            raise InputError(
                f"{source}: a batch of {stage.batch} cannot be split "
                f"over {machine.processes} processes"
            )
        if stage.loss == "mse+ms-ssim" and stage.patch < 11:
            raise InputError(f"{source}: MS-SSIM needs a patch of 11 pixels or more")
