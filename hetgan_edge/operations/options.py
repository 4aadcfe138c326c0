"""Options that several operations share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from hetgan_edge.data.noise import NO_NOISE, GaussianNoise, Noise, SensorNoise
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import locate
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.signature import Signature

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "str | Path | nn.Module"

# In levels of 255: one value, or a range as two numbers or as "LOW:HIGH".
Sigma: TypeAlias = float | tuple[float, float] | str

# The range over which models that take a noise level are usually reported.
USUAL_LEVELS = GaussianNoise(sigma=(15, 50))
# Until a trial has found a RAW model's own.
USUAL_SENSOR = SensorNoise()

# What tables show as the setting of another tool's quantized file.
FOREIGN = "as given"


def as_list(models: "Model | Sequence[Model]") -> list[Model]:
    listed: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    if not listed:
        raise InputError("no model was given")
    return listed


def is_exported(model: Model) -> bool:
    """Whether `model` is a file that a runtime loads, rather than weights or a module."""
    return isinstance(model, str | Path) and locate(model).suffix.lower() != ".safetensors"


def setting_of(engine: Engine) -> str:
    if engine.card:
        return engine.card.setting
    return FOREIGN if engine.quantized else "fp32"


def given_noise(sigma: Sigma | None) -> GaussianNoise | None:
    if isinstance(sigma, str) and ":" in sigma:
        return GaussianNoise.parse({"sigma": sigma.split(":")}, "--sigma")
    return None if sigma is None else GaussianNoise.parse({"sigma": sigma}, "--sigma")


def choose_noise(
    given: GaussianNoise | None,
    own: Noise | None,
    name: str,
    notes: list[str],
    signature: Signature,
    needed: bool = True,
) -> Noise:
    """`--sigma`, else the model's own noise, else the usual one for its kind, with a note."""
    if signature.kind in ("upscaler", "arrays"):
        return given or own or NO_NOISE
    if signature.kind == "raw":
        return given or own or USUAL_SENSOR
    if signature.kind == "noise level":
        if needed and not (given or own):
            notes.append(
                f"{name} takes a noise level: {USUAL_LEVELS} was used. Set --sigma LOW:HIGH."
            )
        return given or own or USUAL_LEVELS
    if needed and not (given or own):
        notes.append(f"{name} does not say what noise it is for: sigma 25 was used. Set --sigma.")
    return given or own or GaussianNoise()


def check_budget(max_drop: float | None) -> None:
    if max_drop is not None and math.isnan(max_drop):
        raise InputError("--max-drop must be a number of dB")
