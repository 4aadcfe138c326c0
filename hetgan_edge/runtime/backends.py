"""Whether a back end will run a file whole."""

import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.litert.engine import LiteRTEngine
from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.litert.gpu import WHOLE

GPU_LOAD_SECONDS = 60

# The operators of image-to-image models, each with the newest version that both of LiteRT's GPU
# back ends take: the accelerator of 2.4, and the classic delegate (`gpu/common/model_builder.cc`).
GPU_VERSIONS = {
    "ABS": 2, "ADD": 2, "AVERAGE_POOL_2D": 2, "CONCATENATION": 2, "CONV_2D": 6, "COS": 2,
    "DEPTHWISE_CONV_2D": 6, "DEPTH_TO_SPACE": 2, "DEQUANTIZE": 3, "DIV": 2, "ELU": 1, "EXP": 2,
    "FLOOR": 1, "FULLY_CONNECTED": 9, "GATHER": 1, "GELU": 2, "HARD_SWISH": 1, "LEAKY_RELU": 2,
    "LOG": 2, "LOGISTIC": 2, "MAXIMUM": 2, "MAX_POOL_2D": 2, "MEAN": 3, "MINIMUM": 2,
    "MIRROR_PAD": 2, "MUL": 3, "NEG": 1, "PAD": 2, "PADV2": 2, "POW": 1, "PRELU": 1, "QUANTIZE": 2,
    "REDUCE_MAX": 3, "REDUCE_MIN": 3, "RELU": 2, "RELU6": 2, "RELU_N1_TO_1": 1, "RESHAPE": 1,
    "RESIZE_BILINEAR": 3, "RESIZE_NEAREST_NEIGHBOR": 3, "RSQRT": 2, "SIGN": 2, "SIN": 2, "SLICE": 2,
    "SOFTMAX": 2, "SPACE_TO_DEPTH": 2, "SPLIT": 5, "SPLIT_V": 3, "SQRT": 2, "SQUARE": 1,
    "SQUARED_DIFFERENCE": 2, "STRIDED_SLICE": 2, "SUB": 2, "SUM": 2, "TANH": 2, "TILE": 3,
    "TRANSPOSE": 4, "TRANSPOSE_CONV": 3,
}  # fmt: skip

# The newest version of such operators that tflite-runtime 2.14 registers.
VERSIONS_IN_2_14 = {
    "ABS": 5, "ADD": 5, "AVERAGE_POOL_2D": 3, "BATCH_MATMUL": 4, "BATCH_TO_SPACE_ND": 4, "CAST": 5,
    "CONCATENATION": 4, "CONV_2D": 7, "COS": 1, "DEPTHWISE_CONV_2D": 7, "DEPTH_TO_SPACE": 2,
    "DEQUANTIZE": 5, "DIV": 2, "ELU": 1, "EXP": 2, "FULLY_CONNECTED": 10, "GATHER": 6, "GELU": 2,
    "HARD_SWISH": 1, "LEAKY_RELU": 2, "LOG": 1, "LOGISTIC": 3, "MAXIMUM": 4, "MAX_POOL_2D": 3,
    "MEAN": 3, "MINIMUM": 4, "MIRROR_PAD": 3, "MUL": 7, "PACK": 4, "PAD": 4, "PADV2": 4,
    "PRELU": 1, "QUANTIZE": 3, "REDUCE_MAX": 3, "RELU": 3, "RELU6": 3, "RELU_0_TO_1": 1,
    "RESHAPE": 1, "RESIZE_BILINEAR": 4, "RESIZE_NEAREST_NEIGHBOR": 4, "SHAPE": 1, "SIN": 1,
    "SLICE": 6, "SOFTMAX": 3, "SPACE_TO_BATCH_ND": 4, "SPACE_TO_DEPTH": 2, "SPLIT": 4, "SQRT": 1,
    "STRIDED_SLICE": 8, "SUB": 5, "SUM": 2, "TANH": 3, "TRANSPOSE": 6, "TRANSPOSE_CONV": 4,
}  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    """`refused` names what the back end will not run, or runs slowly outside its fast path.

    If an NPU's compiler could not be asked, `whole` and `source` are None, and `note` says why.
    """

    backend: str
    whole: bool | None
    refused: list[str]
    source: Literal["real load", "table", "compiler"] | None
    note: str | None = None

    @property
    def grounds(self) -> str:
        return f"from {self.note}" if self.source == "compiler" else f"from a {self.source}"


def verdicts(engine: Engine) -> list[Verdict]:
    if not isinstance(engine, LiteRTEngine):
        return [cpu_verdict(engine)]
    old = [
        f"{name} version {needed}" + ("" if name in VERSIONS_IN_2_14 else " (not in the table)")
        for name, needed in engine.file.versions().items()
        if needed > VERSIONS_IN_2_14.get(name, 0)
    ]
    return [
        cpu_verdict(engine),
        gpu_verdict(engine),
        Verdict("tflite-runtime 2.14", not old, old, "table"),
    ]


def cpu_verdict(engine: Engine) -> Verdict:
    fallbacks = sorted(engine.operators().fallbacks)
    litert = isinstance(engine, LiteRTEngine)
    backend = "XNNPACK" if litert else f"ONNX Runtime {version('onnxruntime')}"
    return Verdict(backend, not fallbacks, fallbacks, "real load")


def gpu_verdict(engine: LiteRTEngine) -> Verdict:
    """From a real load where this machine has a GPU, else from the table."""
    file, dynamic = engine.file, engine.card is None and None in engine.size
    names = file.versions().keys()
    try:
        command = [sys.executable, "-P", "-m", "hetgan_edge.runtime.litert.gpu"]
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
    refused = refused_by_gpu_table(file, dynamic)
    return Verdict("GPU", not refused, refused, "table")


def refused_by_gpu_table(file: TFLiteFile, dynamic: bool) -> list[str]:
    refused = [
        f"{name} version {needed}" if name in GPU_VERSIONS else name
        for name, needed in file.versions().items()
        if needed > GPU_VERSIONS.get(name, 0)
    ]
    pads = (op.builtinOptions for op in file.graph.operators if file.name(op) == "MIRROR_PAD")
    if any(getattr(pad, "mode", None) == schema.MirrorPadMode.SYMMETRIC for pad in pads):
        refused.append("MIRROR_PAD in symmetric mode")
    if any(tensor.type == schema.TensorType.INT16 for tensor in file.graph.tensors):
        refused.append("int16 tensors")
    return refused + ["a dynamic input size"] * dynamic
