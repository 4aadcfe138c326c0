"""Times one .tflite or .onnx file on this machine and prints the result as JSON.

This file stands alone, so it can be copied to a board. It needs Python 3.8, NumPy, and one of
ai-edge-litert, tflite-runtime or onnxruntime:

    python3 probe.py model.int8.tflite --threads 4
"""

from __future__ import annotations

import argparse
import base64
import contextlib
import hashlib
import importlib
import json
import os
import platform
import re
import sys
import time
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The CPU flags that decide which int8 and float16 kernels run.
FEATURES = "avx2 avx512f avx_vnni avx512_vnni amx_int8 neon asimd asimdhp asimddp i8mm sve sme"


def _module(*names: str) -> tuple[str, Any]:
    """The first of these that is installed, with its name and version."""
    for name in names:
        with contextlib.suppress(ModuleNotFoundError):
            module, package = importlib.import_module(name), name.partition(".")[0]
            return f"{package} {getattr(sys.modules[package], '__version__', '')}".strip(), module
    wanted = " or ".join(name.partition(".")[0].replace("_", "-") for name in names)
    sys.exit(f"this file needs {wanted}, which {sys.executable} does not have")


def _load_tflite(
    module: Any, path: str, threads: int, side: int
) -> tuple[Any, Any, Callable[..., Any]]:
    interpreter = module.Interpreter(model_path=path, num_threads=threads)
    inputs, denoised = interpreter.get_input_details(), interpreter.get_output_details()[0]
    shapes = [_at_side(each["shape_signature"].tolist(), side) for each in inputs]
    for each, shape in zip(inputs, shapes):  # noqa: B905
        if shape != list(each["shape"]):
            interpreter.resize_tensor_input(each["index"], shape)
    interpreter.allocate_tensors()

    def run(tiles: list[Any]) -> Any:
        for index, each in enumerate(inputs):
            interpreter.set_tensor(each["index"], tiles[index])
        interpreter.invoke()
        return interpreter.get_tensor(denoised["index"])

    return shapes, inputs[0]["dtype"], run


def _load_onnx(
    module: Any, path: str, threads: int, side: int
) -> tuple[Any, Any, Callable[..., Any]]:
    options = module.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = module.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    kind = inputs[0].type[len("tensor(") : -1]
    dtype = "float32" if kind == "float" else kind

    def run(tiles: list[Any]) -> Any:
        return session.run(None, {each.name: tiles[i] for i, each in enumerate(inputs)})[0]

    return [_at_side(each.shape, side) for each in inputs], dtype, run


def _at_side(shape: list[Any], side: int) -> list[int]:
    """With a batch of one, and `side` for any other dimension that is open."""
    return [n if isinstance(n, int) and n > 0 else side if i else 1 for i, n in enumerate(shape)]


def sample_tile(shape: list[int], dtype: Any) -> Any:
    """A noisy ramp, made with integers alone so that it is the same on every machine."""
    index = np.arange(np.prod(shape), dtype=np.uint64)
    scrambled = (index * index * np.uint64(2654435761) >> np.uint64(13)) % np.uint64(87)
    pixels = (index * np.uint64(169) // np.uint64(len(index)) + scrambled).astype(np.int32)
    kind = np.dtype(dtype)
    values = pixels / 255 if kind.kind == "f" else pixels + np.iinfo(kind).min
    return values.astype(kind).reshape(shape)


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def describe_machine() -> dict[str, Any]:
    cpuinfo = _read("/proc/cpuinfo")
    name = re.search(r"^(?:model name|Hardware)\s*: (.+)$", cpuinfo, re.MULTILINE)
    board = _read("/proc/device-tree/model").strip("\0") or (
        name[1] if name else platform.processor()
    )
    flags = set(cpuinfo.split())
    return {
        "device": f"{board} ({platform.machine()}, {platform.system()})".strip(),
        "cpu_features": [feature for feature in FEATURES.split() if feature in flags],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--tile", type=int, default=256, help="for files that take any size")
    parser.add_argument("--with-output", action="store_true", help="print the output tile too")
    args = parser.parse_args()

    onnx = args.model.lower().endswith(".onnx")
    names = (
        ("onnxruntime",) if onnx else ("ai_edge_litert.interpreter", "tflite_runtime.interpreter")
    )
    runtime, module = _module(*names)
    started = time.perf_counter()
    shapes, dtype, run = (_load_onnx if onnx else _load_tflite)(
        module, args.model, args.threads, args.tile
    )
    load_ms = 1000 * (time.perf_counter() - started)
    tiles = [sample_tile(shape, dtype) for shape in shapes]
    output, times_ms = run(tiles), []
    for _ in range(args.runs):
        started = time.perf_counter()
        run(tiles)
        times_ms.append(1000 * (time.perf_counter() - started))

    peak = re.search(r"VmHWM:\s*(\d+) kB", _read("/proc/self/status"))
    result = {
        "runtime": runtime,
        "threads": args.threads,
        "shape": shapes[0],
        "load_ms": load_ms,
        "median_ms": float(np.median(times_ms)) if times_ms else None,
        "times_ms": times_ms,
        "peak_memory_mb": int(peak[1]) / 1024 if peak else None,
        "output_sha256": hashlib.sha256(output.tobytes()).hexdigest(),
        **describe_machine(),
    }
    if args.with_output:
        levels = output.astype("<f4") * (255 if output.dtype.kind == "f" else 1)
        result["output"] = base64.b64encode(levels.astype("<f4").tobytes()).decode()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
