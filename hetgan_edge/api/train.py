"""`train`: checks the request, and runs it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import Arguments
from hetgan_edge.progress import Progress, silent
from hetgan_edge.training import arguments
from hetgan_edge.training.recipe import is_bundled_recipe, load_recipe

if TYPE_CHECKING:
    from torch import nn

    from hetgan_edge.training.job import TrainResult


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
    teacher = None if teacher is None else arguments.name_or_path(teacher, "teacher")
    arguments.check_numbers(minutes, workers)
    if network is None:
        if arg:
            raise InputError("--arg goes with --network")
        if (plan := load_recipe(recipe)).model.family == "own":
            raise InputError(f"{recipe}: is for your own network; name its class with --network")
    folders = arguments.data_folders(data)
    # These load PyTorch, which a wrong argument need not wait for.
    from hetgan_edge.training import start
    from hetgan_edge.training.job import Job, list_data, run_job
    from hetgan_edge.training.loop import STATE_FILE
    from hetgan_edge.training.teacher import checkpoint_teacher

    if network is not None:
        own, plan = start.own_network(network, arg, recipe)
    init = plan.init if init is None else arguments.name_or_path(init, "init")
    if resume:
        plan = start.resumed_plan(folder / STATE_FILE, plan, is_bundled_recipe(recipe))
    job = Job(
        plan,
        list_data(folders),
        folder,
        minutes=minutes,
        name=name,
        resume=resume,
        allow_noisy=allow_noisy,
        workers=workers,
        teacher=None if teacher is None else checkpoint_teacher(teacher),
        network=own,
    )
    weights = None if init is None or resume else start.starting_weights(init, job)
    return run_job(job, weights, progress)
