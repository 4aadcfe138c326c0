"""`train`: checks the request, and finds the recipe and the weights to start from."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hetgan_edge.cards import OwnLayout
from hetgan_edge.converters.readers.torch.weights import (
    Arguments,
    build_module,
    load_state,
    read_state,
)
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import has_card, locate, read_weights_card
from hetgan_edge.models.growth import can_grow, grow
from hetgan_edge.models.pruning import can_prune, prune
from hetgan_edge.models.weights import load_network
from hetgan_edge.progress import Progress, silent
from hetgan_edge.training import arguments
from hetgan_edge.training.checkpoint import read_position
from hetgan_edge.training.job import Job, Start, TrainResult, list_data, run_job
from hetgan_edge.training.loop import STATE_FILE
from hetgan_edge.training.own_network import fitted, measure_layout
from hetgan_edge.training.recipe import Recipe, is_bundled_recipe, load_recipe
from hetgan_edge.training.teacher import checkpoint_teacher


def train(
    recipe: str | Path,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    network: str | Path | nn.Module | None = None,
    arg: Arguments = (),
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

    `network` is your own, in place of the recipe's: a module, which is left as it is, or
    `net.py:Class`, built with the keywords in `arg`.

    `minutes` fits the whole schedule into that time, in place of the recipe's steps. `init`
    gives the starting weights, in place of the recipe's. `teacher` is the checkpoint that stages
    with a `teacher` share learn from. `name` is by default the recipe's, with `-custom` added if a
    bundled model has it. `resume` goes on from the last checkpoint in `output`. `allow_noisy`
    accepts targets that look noisy. `workers` is the number of processes that make patches; by
    default, spare cores are used.
    """
    recipe = arguments.name_or_path(recipe, "recipe")
    folder, own = arguments.run_folder(output), None
    if network is not None:
        own, plan = _own_network(network, arg, recipe)
    elif arg:
        raise InputError("--arg goes with --network")
    else:
        plan = load_recipe(recipe)
    if own is None and plan.model.family == "own":
        raise InputError(f"{recipe}: is for your own network; name its class with --network")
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
        network=own,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        start = None if init is None or resume else _starting_weights(init, job)
    return run_job(job, start, progress)


def _own_network(
    network: str | Path | nn.Module, arg: Arguments, recipe: str | Path
) -> tuple[nn.Module, Recipe]:
    """The network, with the recipe's seed behind any random weights, and the recipe for it."""
    unknown = OwnLayout(family="own", name="", channels=3, stride=1)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(load_recipe(recipe, unknown).seed)
        given = isinstance(network, nn.Module)
        module: Any = copy.deepcopy(network) if given else build_module(network, arg, None)
        layout = measure_layout(module, type(module).__name__ if given else network)
    plan = load_recipe(recipe, layout)
    return module, fitted(plan, layout) if is_bundled_recipe(recipe) else plan


def _resumed_plan(state: Path, asked: Recipe, bundled: bool) -> Recipe:
    """A bundled recipe may have changed since the run began, and the run keeps its own."""
    read_position(state)
    record = read_weights_card(state).training
    plan = record and Recipe.parse(record.recipe, state)
    if not plan or not (plan.name == asked.name if bundled else plan == asked):
        raise InputError(f"{state}: was started with another recipe; use --init to change it")
    return plan


def _starting_weights(init: str | Path, job: Job) -> Start:
    """Growing keeps a network's function. Pruning does not, so it is only for a student."""
    plan, taught = job.plan, bool(job.teacher)
    if job.network is not None:
        path = locate(init, to_convert=True)
        load_state(job.network, read_state(path), init)
        return job.network, read_weights_card(path) if has_card(path) else None
    card = read_weights_card(locate(init))
    if can_grow(card.layout, plan.model):
        return grow(load_network(init), card.layout, plan.model), card
    if taught and can_prune(card.layout, plan.model):
        return prune(load_network(init), plan.model), card
    raise InputError(f"{init}: its layout ({card.layout}) is not the recipe's ({plan.model})")
