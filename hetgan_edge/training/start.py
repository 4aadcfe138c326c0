"""What a run starts from: its network, its recipe and its weights."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hetgan_edge.cards import OwnLayout
from hetgan_edge.converters.readers.torch.weights import (
    build_module,
    load_state,
    read_state,
)
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import Arguments, has_card, locate, read_weights_card
from hetgan_edge.models.growth import can_grow, grow
from hetgan_edge.models.pruning import can_prune, prune
from hetgan_edge.models.weights import load_network
from hetgan_edge.training.checkpoint import read_position
from hetgan_edge.training.job import Job, Start
from hetgan_edge.training.own_network import fitted, measure_layout
from hetgan_edge.training.recipe import Recipe, is_bundled_recipe, load_recipe


def own_network(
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


def resumed_plan(state: Path, asked: Recipe, bundled: bool) -> Recipe:
    """A bundled recipe may have changed since the run began, and the run keeps its own."""
    read_position(state)
    record = read_weights_card(state).training
    plan = record and Recipe.parse(record.recipe, state)
    if not plan or not (plan.name == asked.name if bundled else plan == asked):
        raise InputError(f"{state}: was started with another recipe; use --init to change it")
    return plan


def starting_weights(init: str | Path, job: Job) -> Start:
    """Growing keeps a network's function. Pruning does not, so it is only for a student."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.plan.seed)
        return _fitted_to(init, job)


def _fitted_to(init: str | Path, job: Job) -> Start:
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
