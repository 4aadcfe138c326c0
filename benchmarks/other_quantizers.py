"""ai-edge-quantizer and ONNX Runtime's quantizer, given our float file and calibration patches.

Each is tried in two settings, and the one that is closest to float on our held-out patches is kept.
"""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
from ai_edge_quantizer import quantizer as ai_edge
from ai_edge_quantizer import recipe
from onnxruntime import quantization as ort
from torch import Tensor

from hetgan_edge.converters.writers.onnx.writer import write_onnx
from hetgan_edge.converters.writers.tflite.writer import write_tflite
from hetgan_edge.errors import InputError
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.quant.observe import outliers
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes
from hetgan_edge.runtime.litert.engine import native_log_hidden
from hetgan_edge.targets.catalogue import XNNPACK
from hetgan_edge.targets.legalise import legalise

Feed = dict[str, Pixels]
Run = Callable[[Pixels], Pixels]


def as_images(patches: Tensor) -> Pixels:
    return patches.permute(0, 2, 3, 1).contiguous().numpy()


def usual_patches(exporter: Exporter) -> Pixels:
    """Without those that alone would set some range, which our own PTQ can leave out."""
    everything = exporter.quantizer.context.everything
    return as_images(everything.patches)[~outliers(everything.observed)]


def feeds(exporter: Exporter, images: Iterable[Pixels]) -> list[Feed]:
    layout = exporter(SETTINGS["fp32"]).candidate("onnx").denoiser.engine.layout
    return [layout.feed(image) for image in images]


def closest(exporter: Exporter, runs: Iterable[Run]) -> int:
    held_out = exporter.quantizer.context.held_out
    noisy, expected = (as_images(each)[:4] for each in (held_out.patches, held_out.expected))

    def error(run: Run) -> float:
        try:
            return float(np.square([run(x).clip(0, 1) for x in noisy] - expected).mean())
        except InputError:  # The runtime refuses the file.
            return np.inf

    return int(np.argmin([error(run) for run in runs]))


def ai_edge_quantizer(exporter: Exporter, side: int) -> Denoiser:
    """Min-max or OCTAV, for images of `side`, with float inputs and output.

    It averages its samples' ranges, and small patches' are narrow, so it is told to keep extremes.
    """
    algorithms = recipe.AlgorithmName.MIN_MAX_UNIFORM_QUANT, recipe.AlgorithmName.OCTAV
    patches = usual_patches(exporter)

    def tool(side: int, algorithm: str) -> ai_edge.Quantizer:
        floats = bytearray(write_tflite(legalise(exporter.source.graph, XNNPACK), (side, side), {}))
        made = ai_edge.Quantizer(floats, recipe.static_wi8_ai8(algorithm))
        for end in "INPUT", "OUTPUT":
            made.update_quantization_recipe(".*", end, algorithm_key="no_quantize")
        return made

    def quantized(side: int, algorithm: str) -> Denoiser:
        result = tool(side, algorithm).quantize(seen, enable_progress_report=False)
        return open_bytes(bytes(result.quantized_model), "theirs.tflite", threads=1)

    observer = tool(patches.shape[1], algorithms[0])
    with native_log_hidden():
        ranges = [
            observer.calibrate({"serving_default": [feed]}, num_threads=1)
            for feed in feeds(exporter, patches)
        ]
    seen = {
        name: {
            "min": np.asarray(np.min([each[name]["min"] for each in ranges])),
            "max": np.asarray(np.max([each[name]["max"] for each in ranges])),
        }
        if first and first["min"].size == 1
        else first
        for name, first in ranges[0].items()
    }
    tried = (quantized(patches.shape[1], algorithm).run_tile for algorithm in algorithms)
    return quantized(side, algorithms[closest(exporter, tried)])


class Patches(ort.CalibrationDataReader):
    def __init__(self, given: list[Feed]) -> None:
        self._left = iter(given)

    def get_next(self) -> Feed | None:
        return next(self._left, None)


def quantize_static(exporter: Exporter) -> Denoiser:
    """Min-max or percentile, per channel, with uint8 weights, which saturate on no CPU."""
    given, made = feeds(exporter, usual_patches(exporter)), []
    for method in (ort.CalibrationMethod.MinMax, ort.CalibrationMethod.Percentile):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            ort.quantize_static(
                onnx.load_from_string(write_onnx(exporter.source.graph, None, {})),
                path := Path(folder, "theirs.onnx"),
                Patches(given),
                per_channel=True,
                activation_type=ort.QuantType.QUInt8,
                weight_type=ort.QuantType.QUInt8,
                calibrate_method=method,
            )
            made.append(open_bytes(path.read_bytes(), path.name, threads=1))
    return made[closest(exporter, (each.run_tile for each in made))]
