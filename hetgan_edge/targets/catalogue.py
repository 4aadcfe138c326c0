"""What each back end wants of a file, as data."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal

from hetgan_edge.errors import InputError
from hetgan_edge.graph.ir import Op
from hetgan_edge.graph.ops.pointwise import Activation
from hetgan_edge.graph.ops.resampling import DepthToSpace, Reduce, SpaceToDepth

# What a back end may lack. `legalise` has a pass, or the writer an option, for each.
Feature = Literal[
    "any padding in windows",
    "exact requantization",
    "floats",
    "free sizes",
    "int16",
    "integer ends",
    "mirrored padding",
    "Mish",
    "rescaling concatenation",
    "resizing to a free size",
    "shuffles",
    "some 16-bit kernels",
]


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
    """A back end that takes the file with `suffix`. `options` describe the chip to `compiler`.

    `joins` is how many tensors one concatenation may have. Every format gets the same integers, so
    only a chip whose users will not run the ONNX file on x86 goes without the `pair_limit`.
    """

    name: str
    title: str
    suffix: str
    compiler: Literal["load", "gpu", "qnn", "vela", "coreml"]
    extra: Extra | None = None
    options: tuple[tuple[str, str], ...] = ()
    lacks: frozenset[Feature] = frozenset()
    largest_transposed_stride: int = 32  # on integers
    joins: int = 1024
    pair_limit: bool = True
    float16: Literal["no layers", "float layers", "all layers"] = "no layers"

    def has_int16_kernel(self, op: Op) -> bool:
        """TFLite's mean of an image has one, but its 32-bit sum would overflow."""
        others = Activation("elu"), Reduce("mean", "image")
        rare = isinstance(op, DepthToSpace | SpaceToDepth) or op in others
        return not (rare and "some 16-bit kernels" in self.lacks)

    def halves(self, integer: bool) -> bool:
        """Whether it computes a layer in float16, if that layer is `integer` or if it is not."""
        return self.float16 == "all layers" or (self.float16 == "float layers" and not integer)


ONNX_RUNTIME = Target("onnxruntime", "ONNX Runtime", "onnx", "load", largest_transposed_stride=0)
# Every TFLite file is scored in XNNPACK, so the other targets of that format keep to its limits.
XNNPACK = Target(
    "cpu",
    "XNNPACK",
    "tflite",
    "load",
    lacks=frozenset(
        [
            "any padding in windows",
            "exact requantization",
            "free sizes",
            "mirrored padding",
            "Mish",
            "rescaling concatenation",
            "resizing to a free size",
            "some 16-bit kernels",
        ]
    ),
    joins=5,
)
GPU = replace(
    XNNPACK,
    name="gpu",
    title="GPU",
    compiler="gpu",
    lacks=XNNPACK.lacks | {"integer ends"},
    float16="all layers",
)
QUALCOMM = replace(
    ONNX_RUNTIME,
    name="qualcomm",
    title="Qualcomm HTP v75",
    compiler="qnn",
    extra=Extra(
        "qualcomm",
        "onnxruntime-qnn",
        "onnxruntime_qnn",
        "not for macOS; x86-64 Linux needs glibc 2.35",
    ),
    options=(
        ("soc_model", "57"),  # the Snapdragon 8 Gen 3
        ("htp_arch", "75"),
        ("enable_htp_fp16_precision", "1"),  # for any layers that stay float
        ("offload_graph_io_quantization", "0"),
    ),
    lacks=frozenset(["free sizes"]),
    float16="float layers",
)


CORE_ML = Target(
    "coreml",
    "Core ML",
    "mlpackage",
    "coreml",
    Extra("coreml", "coremltools", "coremltools", "for macOS and x86-64 Linux"),
    lacks=frozenset(["free sizes", "int16", "integer ends"]),
    float16="all layers",
)


def _ethos(name: str, macs: int, system: str) -> Target:
    """Image tiles outgrow SRAM, so these are the systems of Arm's `vela.ini` that have DRAM."""
    return replace(
        XNNPACK,
        name=name,
        title=f"{name.title()}-{macs}",
        compiler="vela",
        extra=Extra("ethos", "ethos-u-vela", "ethosu"),
        options=(
            ("accelerator-config", f"{name}-{macs}"),
            ("config", "Arm/vela.ini"),
            ("system-config", system),
            ("memory-mode", "Dedicated_Sram_384KB"),
        ),
        lacks=XNNPACK.lacks | {"floats", "shuffles"},
        largest_transposed_stride=2,
        pair_limit=False,
    )


TARGETS = {
    target.name: target
    for target in (
        XNNPACK,
        GPU,
        QUALCOMM,
        CORE_ML,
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
