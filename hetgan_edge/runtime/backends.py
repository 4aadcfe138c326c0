"""Whether a back end will run a file whole."""

import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.gpu import WHOLE
from hetgan_edge.runtime.litert import LiteRTEngine
from hetgan_edge.runtime.tflite_file import TFLiteFile

GPU_LOAD_SECONDS = 60

# The operators of image-to-image models that LiteRT's GPU back end takes.
GPU_OPERATORS = {
    "ABS", "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D",
    "DEPTH_TO_SPACE", "DEQUANTIZE", "DIV", "ELU", "EXP", "FULLY_CONNECTED", "GELU", "HARD_SWISH",
    "LEAKY_RELU", "LOGISTIC", "MAXIMUM", "MAX_POOL_2D", "MEAN", "MINIMUM", "MUL", "PAD", "PADV2",
    "PRELU", "QUANTIZE", "RELU", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR",
    "SLICE", "SOFTMAX", "SPACE_TO_DEPTH", "SPLIT", "SQRT", "STRIDED_SLICE", "SUB", "TANH",
    "TRANSPOSE", "TRANSPOSE_CONV",
}  # fmt: skip

# The newest version of those operators that tflite-runtime 2.14 registers.
VERSIONS_IN_2_14 = {
    "ABS": 5, "ADD": 5, "AVERAGE_POOL_2D": 3, "BATCH_TO_SPACE_ND": 4, "CAST": 5,
    "CONCATENATION": 4, "CONV_2D": 7, "DEPTHWISE_CONV_2D": 7, "DEPTH_TO_SPACE": 2, "DEQUANTIZE": 5,
    "DIV": 2, "ELU": 1, "EXP": 2, "FULLY_CONNECTED": 10, "GELU": 2, "HARD_SWISH": 1,
    "LEAKY_RELU": 2, "LOGISTIC": 3, "MAXIMUM": 4, "MAX_POOL_2D": 3, "MEAN": 3, "MINIMUM": 4,
    "MIRROR_PAD": 3, "MUL": 7, "PACK": 4, "PAD": 4, "PADV2": 4, "PRELU": 1, "QUANTIZE": 3,
    "RELU": 3, "RELU6": 3, "RELU_0_TO_1": 1, "RESHAPE": 1, "RESIZE_BILINEAR": 4,
    "RESIZE_NEAREST_NEIGHBOR": 4, "SHAPE": 1, "SLICE": 6, "SOFTMAX": 3, "SPACE_TO_BATCH_ND": 4,
    "SPACE_TO_DEPTH": 2, "SPLIT": 4, "SQRT": 1, "STRIDED_SLICE": 8, "SUB": 5, "TANH": 3,
    "TRANSPOSE": 6, "TRANSPOSE_CONV": 4,
}  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    """`refused` names what the back end will not run, or runs slowly outside its fast path."""

    backend: str
    whole: bool
    refused: list[str]
    source: Literal["real load", "table"]


def verdicts(engine: Engine) -> list[Verdict]:
    fallbacks = sorted(engine.operators().fallbacks)
    if not isinstance(engine, LiteRTEngine):
        return [
            Verdict(f"ONNX Runtime {version('onnxruntime')}", not fallbacks, fallbacks, "real load")
        ]
    old = [
        f"{name} version {needed}" + ("" if name in VERSIONS_IN_2_14 else " (not in the table)")
        for name, needed in engine.file.versions().items()
        if needed > VERSIONS_IN_2_14.get(name, 0)
    ]
    dynamic = engine.card is None and None in engine.size
    return [
        Verdict("XNNPACK", not fallbacks, fallbacks, "real load"),
        _gpu(engine.file, dynamic),
        Verdict("tflite-runtime 2.14", not old, old, "table"),
    ]


def _gpu(file: TFLiteFile, dynamic: bool) -> Verdict:
    """From a real load where this machine has a GPU, else from the table."""
    names = file.versions().keys()
    try:
        command = [sys.executable, "-P", "-m", "hetgan_edge.runtime.gpu"]
        done = subprocess.run(
            command, input=file.data, capture_output=True, timeout=GPU_LOAD_SECONDS, check=False
        )
        log = (done.stdout + done.stderr).decode(errors="replace")
    except subprocess.TimeoutExpired:
        log = ""
    if WHOLE in log:
        return Verdict("GPU", True, [], "real load")
    if named := sorted(names & set(re.findall(r"^(?:ERROR: )?([A-Z_0-9]+): ", log, re.MULTILINE))):
        return Verdict("GPU", False, named, "real load")
    refused = sorted(names - GPU_OPERATORS) + ["a dynamic input size"] * dynamic
    return Verdict("GPU", not refused, refused, "table")
