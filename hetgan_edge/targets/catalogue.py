"""What each back end wants of a file, as data."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from hetgan_edge.errors import InputError


@dataclass(frozen=True)
class Extra:
    """A compiler that is installed on request: the extra's name, its distribution and module."""

    name: str
    distribution: str
    module: str
    platforms: str = ""  # where it cannot be installed everywhere

    @property
    def absence(self) -> str | None:
        """How to install it, if it is missing."""
        if find_spec(self.module):
            return None
        line = f'needs {self.distribution}: pip install ".[{self.name}]" in a clone of hetgan-edge'
        return f"{line} ({self.platforms})" if self.platforms else line


@dataclass(frozen=True)
class Target:
    """A back end that takes the file with `suffix`. `options` describe the chip to `compiler`."""

    name: str
    title: str
    suffix: Literal["tflite", "onnx"]
    compiler: Literal["xnnpack", "gpu", "qnn", "vela"]
    extra: Extra | None = None
    options: tuple[tuple[str, str], ...] = ()
    integer_only: bool = False
    float_ends: bool = False  # whether an integer file must take and give floats
    static_onnx: bool = False
    has_shuffles: bool = True  # whether it has depth-to-space and space-to-depth
    float16: Literal["no layers", "float layers", "all layers"] = "no layers"

    def halves(self, integer: bool) -> bool:
        """Whether it computes a layer in float16, if that layer is `integer` or if it is not."""
        return self.float16 == "all layers" or (self.float16 == "float layers" and not integer)


def _ethos(name: str, macs: int, system: str) -> Target:
    """Image tiles outgrow SRAM, so these are the systems of Arm's `vela.ini` that have DRAM."""
    return Target(
        name,
        f"{name.title()}-{macs}",
        "tflite",
        "vela",
        Extra("ethos", "ethos-u-vela", "ethosu"),
        (
            ("accelerator-config", f"{name}-{macs}"),
            ("config", "Arm/vela.ini"),
            ("system-config", system),
            ("memory-mode", "Dedicated_Sram_384KB"),
        ),
        integer_only=True,
        has_shuffles=False,
    )


TARGETS = {
    target.name: target
    for target in (
        Target("cpu", "XNNPACK", "tflite", "xnnpack"),
        Target("gpu", "GPU", "tflite", "gpu", float_ends=True, float16="all layers"),
        Target(
            "qualcomm",
            "Qualcomm HTP v75",
            "onnx",
            "qnn",
            Extra(
                "qualcomm",
                "onnxruntime-qnn",
                "onnxruntime_qnn",
                "not for macOS; x86-64 Linux needs glibc 2.35",
            ),
            (
                ("soc_model", "57"),  # the Snapdragon 8 Gen 3
                ("htp_arch", "75"),
                ("enable_htp_fp16_precision", "1"),  # for any layers that stay float
                ("offload_graph_io_quantization", "0"),
            ),
            static_onnx=True,
            float16="float layers",
        ),
        _ethos("ethos-u65", 256, "Ethos_U65_High_End"),
        _ethos("ethos-u85", 1024, "Ethos_U85_SYS_DRAM_Mid"),
    )
}


def find_target(name: str) -> Target:
    """The target, once it is known that its compiler is installed."""
    if name not in TARGETS:
        raise InputError(f"{name!r} is not a target; choose from {', '.join(TARGETS)}")
    target = TARGETS[name]
    if target.extra and target.extra.absence:
        raise InputError(f"--target {name} {target.extra.absence}")
    return target
