"""What our quantizer and two others cost the same models: `quantizers.py DATA`.

DATA holds `test/cbsd68`, `test/bsd68` and `peers`. Needs the `peers` extra. Every tool gets the
same float file and the same calibration patches. Each other tool's best setting is the one
closest to float on the patches that judge our own steps.
"""

import argparse
import contextlib
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from ai_edge_quantizer import quantizer as ai_edge
from ai_edge_quantizer import recipe
from onnxruntime import quantization as ort

from hetgan_edge import InputError
from hetgan_edge.converters.onnx_writer import write_onnx
from hetgan_edge.converters.tflite_writer import write_tflite
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.operations.exporter import FORMATS, Export, Exporter
from hetgan_edge.operations.source import open_source
from hetgan_edge.quant import ptq, rounding
from hetgan_edge.quant.quantizer import PATCH_SIDE
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import open_images

MODELS = ("hetgan-25", "dense-v2-25", "dncnn_color_25", "dncnn_gray_25", "ffdnet_color_25")


def both(export: Export) -> list[Denoiser]:
    return [export.candidate(suffix).denoiser for suffix in FORMATS]


def ranges_only(exporter: Exporter, _: int) -> list[Denoiser]:
    ranged = exporter.quantizer.ranged
    graph = ptq.nearest_weights(ranged, ranged.shapes)
    return both(replace(exporter(SETTINGS["int8-minmax"]), graph=graph))[:1]


def full_range_weights(exporter: Exporter, _: int) -> list[Denoiser]:
    """PTQ without the limit of 64, in LiteRT, where no CPU saturates."""
    quantizer = exporter.quantizer
    with mock.patch.object(rounding, "DENSE_LIMIT", 127):
        graph = ptq.fitted_weights(quantizer.ranged, quantizer.ranged.shapes, quantizer.fitted)
    return both(replace(exporter(SETTINGS["int8-minmax"]), graph=graph))[:1]


def calibration(exporter: Exporter) -> list[dict[str, Pixels]]:
    patches = exporter.quantizer.fitted.permute(0, 2, 3, 1).contiguous().numpy()
    return [{"noisy": patch[None]} for patch in patches]


def closest(exporter: Exporter, files: Iterable[tuple[bytes, str]]) -> int:
    judge = exporter.quantizer.judge
    noisy, expected = (t.permute(0, 2, 3, 1).numpy()[:4] for t in (judge.patches, judge.expected))
    errors = []
    for denoiser in (open_bytes(*file) for file in files):
        errors.append(np.square([denoiser(patch).clip(0, 1) for patch in noisy] - expected).mean())
    return int(np.argmin(errors))


def ai_edge_quantizer(exporter: Exporter, crop: int) -> list[Denoiser]:
    algorithms = recipe.AlgorithmName.MIN_MAX_UNIFORM_QUANT, recipe.AlgorithmName.OCTAV

    def tool(side: int, algorithm: str) -> ai_edge.Quantizer:
        floats = bytearray(write_tflite(exporter.source.graph, (side, side), {}))
        return ai_edge.Quantizer(floats, recipe.static_wi8_ai8(algorithm))

    def quantized(side: int, algorithm: str) -> tuple[bytes, str]:
        result = tool(side, algorithm).quantize(ranges, enable_progress_report=False)
        return bytes(result.quantized_model), "theirs.tflite"

    patches = {"serving_default": calibration(exporter)}
    ranges = tool(PATCH_SIDE, algorithms[0]).calibrate(patches, num_threads=1)
    best = closest(exporter, (quantized(PATCH_SIDE, algorithm) for algorithm in algorithms))
    return [open_bytes(*quantized(crop, algorithms[best]))]


class Patches(ort.CalibrationDataReader):
    def __init__(self, exporter: Exporter) -> None:
        self._left = iter(calibration(exporter))

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._left, None)


def quantize_static(exporter: Exporter, _: int) -> list[Denoiser]:
    """Per channel, with uint8 weights, which lose nothing to saturation on any CPU."""

    def files() -> Iterator[tuple[bytes, str]]:
        for method in (ort.CalibrationMethod.MinMax, ort.CalibrationMethod.Percentile):
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                ort.quantize_static(
                    onnx.load_from_string(write_onnx(exporter.source.graph, {})),
                    path := Path(folder, "theirs.onnx"),
                    Patches(exporter),
                    per_channel=True,
                    activation_type=ort.QuantType.QUInt8,
                    weight_type=ort.QuantType.QUInt8,
                    calibrate_method=method,
                )
                data = path.read_bytes()
            yield data, path.name

    made = list(files())
    return [open_bytes(*made[closest(exporter, made)])]


METHODS: dict[str, Callable[[Exporter, int], list[Denoiser]]] = {
    "ai-edge-quantizer": ai_edge_quantizer,
    "quantize_static": quantize_static,
    "min-max": lambda exporter, _: both(exporter(SETTINGS["int8-minmax"]))[:1],
    "ranges": ranges_only,
    "ptq": lambda exporter, _: both(exporter(SETTINGS["int8-ptq"])),
    "ptq-127": full_range_weights,
    "qat": lambda exporter, _: both(exporter(SETTINGS["int8-qat"])),
}


def drops(data: Path, model: str, methods: list[str], crop: int) -> Iterator[str]:
    """In dB, on the worse file where a method writes two."""
    peer = data / "peers" / f"{model}.onnx"
    exporter = Exporter(open_source(peer if peer.exists() else model), GaussianNoise())
    channels = exporter.source.graph.channels
    images = replace(
        open_images(data / "test" / ("cbsd68" if channels == 3 else "bsd68")), crop=crop
    )
    cases = list(images.cases(channels, GaussianNoise()))

    def mean_psnr(denoiser: Denoiser) -> float:
        return float(np.mean([psnr(case.clean * 1.0, denoiser(case.noisy)) for case in cases]))

    exact = mean_psnr(exporter(SETTINGS["fp32"]).candidate("onnx").denoiser)
    for method in methods:
        try:
            yield f"{exact - min(map(mean_psnr, METHODS[method](exporter, crop))):.3f}"
        except InputError as error:
            yield f"({error})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--crop", type=int, default=320, help="side of each image's centre crop")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    options = parser.parse_args()
    print(f"| model | {' | '.join(options.methods)} |\n|---|{'---|' * len(options.methods)}")
    for model in options.models:
        cells = drops(options.data, model, options.methods, options.crop)
        print(f"| {model} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
