"""What the user asks of `convert`, checked before any work is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

from hetgan_edge.errors import InputError
from hetgan_edge.options import Halo, Sigma, check_decibels, check_task, given_noise
from hetgan_edge.preprocessing import FLAGS, Preprocessing
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.signature import TaskName
from hetgan_edge.targets.catalogue import Target, find_target
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.validation.gate import BUDGET, Gate, Limits

# As on the command line, or as numbers.
Range: TypeAlias = str | tuple[float, float]
ByChannel: TypeAlias = str | float | Sequence[float]


def declared_by(
    task: TaskName | None, sigma: Sigma | None, preprocessing: Mapping[str, Any]
) -> Declared:
    """`preprocessing` has None for what is not stated."""
    check_task(task)
    stated = {
        key: getattr(Preprocessing.parse({key: value}, FLAGS[key]), key)
        for key, value in preprocessing.items()
        if value is not None
    }
    return Declared(task, given_noise(sigma), stated)


@dataclass(frozen=True, kw_only=True)
class Request:
    """If `trained`, the model comes with its integers, so there is only one setting to try."""

    precision: str
    declared: Declared
    max_drop: float | None
    min_agreement: float | None
    allow_mixed: bool
    allow_worse: bool
    keep_float: Sequence[str]
    clean_targets: bool
    has_calib: bool
    target_name: str | None
    tile: int | str | None
    halo: Halo
    keep_transposed: bool
    trained: bool = False

    def __post_init__(self) -> None:
        first = self.settings[0]
        if self.clean_targets and not (self.has_calib and any(s.trained for s in self.settings)):
            raise InputError("--clean-targets needs --calib, and --int8 or --setting int8-qat")
        if self.keep_float and not self.quantized:
            raise InputError("--keep-float goes with --int8 or an int8 setting")
        if self.halo not in (None, "exact") and not isinstance(self.halo, Integral):
            raise InputError(f"--halo must be a number of pixels, or exact, not {self.halo!r}")
        check_decibels(max_drop=self.max_drop, min_agreement=self.min_agreement)
        if first.activation_bits > 8 and self.target and "int16" in self.target.lacks:
            raise InputError(f"--target {self.target_name} has no 16-bit integers; pass --fp16")
        if self.integer_only and (first.activations == "none" or first.activation_bits > 8):
            raise InputError(
                f"--target {self.target_name} runs only integers, but {first.name} files take and "
                "give floats; pass --int8"
            )

    @cached_property
    def settings(self) -> list[Setting]:
        """Those to try, in turn."""
        if self.precision == "int8" and self.trained:
            return [SETTINGS["int8-qat"]]
        if self.precision == "int8":
            names = ("int8-ptq", "int8-qat", "int8-mixed")[: 2 + self.allow_mixed]
            return [SETTINGS[name] for name in names]
        if self.allow_mixed:
            raise InputError("--allow-mixed goes with --int8")
        return [find_setting(self.precision)]

    @cached_property
    def target(self) -> Target | None:
        return None if self.target_name is None else find_target(self.target_name)

    @property
    def integer_only(self) -> bool:
        return bool(self.target and "floats" in self.target.lacks)

    @property
    def quantized(self) -> bool:
        return self.settings[0].weights == "int8"

    @property
    def gate(self) -> Gate:
        by_default = self.max_drop is None and self.precision == "int8"
        return Gate(Limits(psnr=BUDGET if by_default else self.max_drop), self.min_agreement)

    @property
    def is_judged(self) -> bool:
        """A plain float export is always written."""
        return self.quantized or self.gate.any

    @property
    def must_gain(self) -> bool:
        return self.is_judged and not self.allow_worse
