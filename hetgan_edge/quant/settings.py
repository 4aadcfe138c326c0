"""The precisions that `convert` can write, as data."""

from dataclasses import dataclass
from typing import Literal

from hetgan_edge.errors import InputError


@dataclass(frozen=True)
class Setting:
    """`activations` says which nodes run on integers; `tuned` adds the steps of `quant.ptq`."""

    name: str
    weights: Literal["float32", "float16", "int8"] = "int8"
    activations: Literal["none", "all", "separable", "robust"] = "all"
    per_channel: bool = True
    tuned: bool = True
    trained: bool = False
    activation_bits: Literal[8, 16] = 8


SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("fp32", weights="float32", activations="none"),
        Setting("fp16", weights="float16", activations="none"),
        Setting("int8-per-tensor", per_channel=False, tuned=False),
        Setting("int8-minmax", tuned=False),
        Setting("int8-weights", activations="none"),
        Setting("int8-dsc", activations="separable"),
        Setting("int8-ptq"),
        Setting("int8-qat", trained=True),
        Setting("int8-a16", activation_bits=16),
        Setting("int8-mixed", activations="robust"),
    )
}


def find_setting(name: str) -> Setting:
    if name not in SETTINGS:
        raise InputError(f"{name!r} is not a setting; choose from {', '.join(SETTINGS)}")
    return SETTINGS[name]
