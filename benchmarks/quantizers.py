"""What each step of our PTQ gains, beside two other quantizers: `quantizers.py DATA`.

DATA holds `test/cbsd68`, `test/bsd68` and `peers`. Needs the `peers` extra.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from other_quantizers import ai_edge_quantizer, quantize_static
from scoring import mean_psnr

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.graph.ir import Graph
from hetgan_edge.operations.exporter import FORMATS, Exporter
from hetgan_edge.operations.source import open_source
from hetgan_edge.quant import ptq, saturation
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser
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


ON_CROPS: dict[str, Callable[[Exporter], Denoiser]] = {
    "ai-edge-quantizer": partial(ai_edge_quantizer, side=CROP),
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
