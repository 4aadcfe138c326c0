"""Refusing what `train` cannot use, before any work is done or any file is written."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

from hetgan_edge.cards import check_name
from hetgan_edge.data.folders import Sample
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.find import is_dng
from hetgan_edge.models.catalogue import bundled_names
from hetgan_edge.outputs import as_path
from hetgan_edge.training.recipe import Recipe

if TYPE_CHECKING:
    from hetgan_edge.training.machine import Machine
    from hetgan_edge.training.teacher import Teacher

MOST_WORKERS = 64


def name_or_path(value: object, argument: str) -> str | Path:
    """A string stays one, since only a string can name something bundled."""
    path = as_path(value, argument)
    return value if isinstance(value, str) else path


def data_folders(data: object) -> list[Path]:
    given = data if isinstance(data, Iterable) and not isinstance(data, str | bytes) else [data]
    paths = [as_path(each, "data") for each in given]
    if not paths:
        raise InputError("data must name at least one folder")
    for path in paths:
        with blaming(path, "cannot read the folder"):
            path.stat()
    return paths


def run_folder(output: object) -> Path:
    folder = as_path(output, "output")
    if readable(str(folder)) != str(folder):
        raise InputError(f"{folder}: is not UTF-8, so a checkpoint there could not be opened")
    return folder


def readable(name: str) -> str:
    """A file's name, with escapes for any bytes that are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def check_numbers(minutes: object, workers: object) -> None:
    if minutes is not None and not (isinstance(minutes, Real) and 0 < float(minutes) < math.inf):
        raise InputError(f"--minutes must be above 0, not {minutes!r}")
    whole = isinstance(workers, Integral) and 0 <= int(workers) <= MOST_WORKERS
    if workers is not None and not whole:
        raise InputError(f"--workers must be from 0 to {MOST_WORKERS}, not {workers!r}")


def model_name(plan: Recipe, asked: str | None) -> str:
    # Under a bundled model's name, tables and exported files would collide with that model's.
    own = f"{plan.name}-custom" if plan.name.casefold() in bundled_names() else plan.name
    if asked is None:
        return check_name(own, own, "; give a shorter --name")
    return check_name(asked, "--name")


def check_stages(plan: Recipe, machine: "Machine", teacher: "Teacher | None") -> None:
    source = f"recipe {plan.name}"
    if any(stage.teacher for stage in plan.stages) != bool(teacher):
        fault = "has no stage with a teacher share" if teacher else "needs --teacher"
        raise InputError(f"{source}: {fault}")
    if teacher and teacher.channels != plan.model.channels:
        raise InputError(f"{source}: its channels are not those of {teacher.record.name}")
    for stage in plan.stages:
        if stage.symmetric and plan.model.family != "edge":
            raise InputError(f"{source}: only an edge network can be symmetric")
        if stage.rounding_offset and plan.model.family != "edge":
            raise InputError(f"{source}: rounding_offset is only for edge networks")
        if stage.rounding_noise and plan.model.family not in ("hetgan", "edge"):
            raise InputError(f"{source}: rounding_noise is only for HetGAN and edge networks")
        if stage.layers == "last" and plan.model.family == "own":
            raise InputError(f"{source}: freeze your own layers in their class, not with `layers`")
        if stage.patch % plan.model.stride:
            raise InputError(f"{source}: this network's patch must divide by {plan.model.stride}")
        if stage.batch % machine.processes:
            raise InputError(
                f"{source}: a batch of {stage.batch} cannot be split "
                f"over {machine.processes} processes"
            )
        if stage.loss == "mse+ms-ssim" and stage.patch < 11:
            raise InputError(f"{source}: MS-SSIM needs a patch of 11 pixels or more")


def check_raw(plan: Recipe, samples: Sequence[Sample]) -> None:
    """A RAW model learns from photos or DNGs, and any other only from photos."""
    parts = (
        [part.noise for part in plan.noise.parts] if plan.noise.kind == "mixed" else [plan.noise]
    )
    if plan.model.channels != 4:
        for sample in (sample for sample in samples if is_dng(sample.clean)):
            raise InputError(f"{sample.clean}: is RAW, which only a recipe such as edge-raw takes")
    elif any(part.kind != "sensor" for part in parts) or any(s.symmetric for s in plan.stages):
        raise InputError(f"recipe {plan.name}: RAW needs sensor noise, and cannot be symmetric")
    elif pairs := [sample for sample in samples if sample.noisy and not is_dng(sample.clean)]:
        raise InputError(f"{pairs[0].noisy}: is a developed photo's noise; give pairs of DNGs")
