"""Options that several operations share."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeGuard, get_args

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import class_reference, locate
from hetgan_edge.outputs import as_path
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.signature import TaskName

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "str | Path | nn.Module"

# In levels of 255: one value, or a range as two numbers or as "LOW:HIGH".
Sigma: TypeAlias = float | tuple[float, float] | str

Halo: TypeAlias = int | Literal["exact"] | None

# What tables show as the setting of another tool's quantized file.
FOREIGN = "as given"


def as_list(models: "Model | Sequence[Model]") -> list[Model]:
    listed: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    if not listed:
        raise InputError("no model was given")
    return listed


def is_exported(model: Model) -> TypeGuard[str | Path]:
    """Whether `model` is a file that a runtime loads, rather than weights or a module."""
    if not isinstance(model, str | Path) or class_reference(model):
        return False
    return locate(model).suffix.lower() != ".safetensors"


def check_model(model: Model) -> None:
    """Refuses a name or a path that is no source for `convert`."""
    if isinstance(model, str | Path) and not class_reference(model):
        locate(model, to_convert=True)


def setting_of(engine: Engine) -> str:
    if engine.card:
        return engine.card.setting
    return FOREIGN if engine.quantized else "fp32"


def given_noise(sigma: Sigma | None) -> GaussianNoise | None:
    if isinstance(sigma, str) and ":" in sigma:
        return GaussianNoise.parse({"sigma": sigma.split(":")}, "--sigma")
    return None if sigma is None else GaussianNoise.parse({"sigma": sigma}, "--sigma")


def check_task(task: object) -> None:
    if task not in (None, *get_args(TaskName)):
        raise InputError(f"{task!r} is not a task; choose from {', '.join(get_args(TaskName))}")


def check_decibels(max_drop: object, min_agreement: object) -> None:
    if max_drop is not None and not (isinstance(max_drop, Real) and not math.isnan(max_drop)):
        raise InputError("--max-drop must be a number of dB")
    sound = isinstance(min_agreement, Real) and 0 <= float(min_agreement) <= 100
    if min_agreement is not None and not sound:
        raise InputError("--min-agreement must be from 0 to 100 dB")


def check_paths(**values: object) -> None:
    for name, value in values.items():
        if value is not None:
            as_path(value, name)
