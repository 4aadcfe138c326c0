"""What our quantizer and two others cost the same models: `quantizers.py DATA`.

DATA holds `test/cbsd68`, `test/bsd68` and `peers`. Needs the `peers` extra. Every tool gets the
same float file and the same calibration patches. Each other tool's best setting is the one
closest to float on the patches that held_out our own steps.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from ai_edge_quantizer import quantizer as ai_edge
from ai_edge_quantizer import recipe
from onnxruntime import quantization as ort
from scoring import mean_psnr

from hetgan_edge.converters.onnx_writer import write_onnx
from hetgan_edge.converters.tflite_writer import write_tflite
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.graph.ir import Graph
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.operations.exporter import FORMATS, Exporter
from hetgan_edge.operations.source import open_source
from hetgan_edge.quant import ptq, saturation
from hetgan_edge.quant.context import PATCH_SIDE
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes
from hetgan_edge.validation.protocols import open_images

MODELS = ("hetgan-25", "dense-v2-25", "dncnn_color_25", "dncnn_gray_25", "ffdnet_color_25")
CROP = 96


def litert(exporter: Exporter, graph: Graph) -> Denoiser:
    return replace(exporter(SETTINGS["int8-minmax"]), graph=graph).candidate("tflite").denoiser


def ranges(exporter: Exporter) -> Denoiser:
    ranged = exporter.quantizer.context.ranged
    return litert(exporter, ptq.nearest_weights(ranged, ranged.shapes))


def rounding(exporter: Exporter) -> Denoiser:
    ranged, patches = exporter.quantizer.context.ranged, exporter.quantizer.context.patches
    return litert(exporter, ptq.fitted_weights(ranged, ranged.shapes, patches))


def rounding_unlimited(exporter: Exporter) -> Denoiser:
    """With no limit on pairs of weights, which only ONNX Runtime needs."""
    with mock.patch.object(saturation, "PAIR_LIMIT", 2 * saturation.WEIGHT_LIMIT):
        return rounding(exporter)


def calibration(exporter: Exporter) -> list[dict[str, Pixels]]:
    patches = exporter.quantizer.context.everything.patches.permute(0, 2, 3, 1).contiguous().numpy()
    return [{"noisy": patch[None]} for patch in patches]


def closest(exporter: Exporter, files: Iterable[tuple[bytes, str]]) -> int:
    held_out = exporter.quantizer.context.held_out
    noisy, expected = (
        t.permute(0, 2, 3, 1).numpy()[:4] for t in (held_out.patches, held_out.expected)
    )
    errors = []
    for denoiser in (open_bytes(*file) for file in files):
        errors.append(np.square([denoiser(patch).clip(0, 1) for patch in noisy] - expected).mean())
    return int(np.argmin(errors))


def ai_edge_quantizer(exporter: Exporter) -> Denoiser:
    """It averages its samples' ranges, and small patches' are narrow, so it gets them as one."""
    algorithms = recipe.AlgorithmName.MIN_MAX_UNIFORM_QUANT, recipe.AlgorithmName.OCTAV

    def tool(size: tuple[int, int], algorithm: str) -> ai_edge.Quantizer:
        floats = bytearray(write_tflite(exporter.source.graph, size, {}))
        return ai_edge.Quantizer(floats, recipe.static_wi8_ai8(algorithm))

    def quantized(side: int, algorithm: str) -> tuple[bytes, str]:
        result = tool((side, side), algorithm).quantize(seen, enable_progress_report=False)
        return bytes(result.quantized_model), "theirs.tflite"

    strip = np.concatenate([patch["noisy"] for patch in calibration(exporter)], 1)
    samples = {"serving_default": [{"noisy": strip}]}
    seen = tool(strip.shape[1:3], algorithms[0]).calibrate(samples, num_threads=1)
    best = closest(exporter, (quantized(PATCH_SIDE, algorithm) for algorithm in algorithms))
    return open_bytes(*quantized(CROP, algorithms[best]))


class Patches(ort.CalibrationDataReader):
    def __init__(self, exporter: Exporter) -> None:
        self._left = iter(calibration(exporter))

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._left, None)


def quantize_static(exporter: Exporter) -> Denoiser:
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
    return open_bytes(*made[closest(exporter, made)])


ON_CROPS: dict[str, Callable[[Exporter], Denoiser]] = {
    "ai-edge-quantizer": ai_edge_quantizer,
    "quantize_static": quantize_static,
    "min-max": lambda exporter: litert(exporter, exporter.quantizer(SETTINGS["int8-minmax"])),
    "ranges": ranges,
    "rounding": rounding,
    "no pair limit": rounding_unlimited,
    "ptq": lambda exporter: litert(exporter, exporter.quantizer(SETTINGS["int8-ptq"])),
}


def results(data: Path, model: str, whole: bool) -> Iterator[tuple[str, float]]:
    """Drops in dB, and QAT's minutes."""
    peer, noise = data / "peers" / f"{model}.onnx", GaussianNoise()
    exporter = Exporter(open_source(peer if peer.exists() else model), noise)
    channels = exporter.source.graph.channels
    images = open_images(data / "test" / ("cbsd68" if channels == 3 else "bsd68"))
    images = images if whole else replace(images, crop=CROP)
    score = partial(mean_psnr, images=images, channels=channels, noise=noise)
    exact = score(exporter(SETTINGS["fp32"]).candidate("onnx").denoiser)
    if not whole:
        yield from ((name, exact - score(make(exporter))) for name, make in ON_CROPS.items())
        return
    for setting in ("int8-ptq", "int8-qat"):
        started = time.perf_counter()
        export = exporter(SETTINGS[setting])
        yield f"{setting}, minutes", (time.perf_counter() - started) / 60
        for suffix in FORMATS:
            yield f"{setting}, {suffix}", exact - score(export.candidate(suffix).denoiser)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--whole", action="store_true", help="PTQ and QAT, on whole images")
    parser.add_argument("--models", nargs="+", default=MODELS)
    options = parser.parse_args()
    for model in options.models:
        for name, value in results(options.data, model, options.whole):
            print(f"{model}\t{name}\t{value:.4f}", flush=True)


if __name__ == "__main__":
    main()
