"""What int8 costs published models, beside two other quantizers: `published_models.py DATA`.

DATA holds `zoo`, `train/bsd` and `test/kodak24`. Needs the `peers` extra. `docs/quantization.md`
has the method.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from other_quantizers import Run, ai_edge_quantizer, quantize_static
from PIL import Image
from scipy.ndimage import convolve

from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.bayer import sensor_planes
from hetgan_edge.data.examples import baseline
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.errors import InputError
from hetgan_edge.images.find import find_images
from hetgan_edge.images.pixels import Pixels, centre_crop, to_float
from hetgan_edge.images.read import read_pixels
from hetgan_edge.operations.convention import with_convention
from hetgan_edge.operations.exporter import FORMATS, Exporter
from hetgan_edge.operations.options import choose_noise
from hetgan_edge.operations.source import open_source
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.validation.protocols import Case, open_images

MODELS = (
    "oidn_small.onnx",
    "opssat_dncnn.tflite",
    "ffdnet_two_inputs.onnx",
    "pmrid.onnx",
    "nafnet_lite.onnx",
    "xlsr_x3.onnx",
    "edsr_x2.tflite",
    "rlfn_s_x2.onnx",
    "spanf_x4.onnx",
)
CROP = 192
CALIBRATION_PHOTOS = 8

# In dB: the slower settings are tried where PTQ loses more than this.
WORTH_TRYING = {"int8-ptq": -np.inf, "int8-qat": 0.05, "int8-a16": 0.1}

# PMRID's sensor at ISO 1600: levels above black, levels an electron, and read noise's variance.
LEVELS, GAIN, READ_VARIANCE = 959, 0.968, 2.98


def bayer_pair(photo: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    clean = sensor_planes(photo) / 4
    read = rng.normal(0, READ_VARIANCE**0.5, clean.shape)
    return np.rint(rng.poisson(clean * LEVELS / GAIN) * GAIN + read) / LEVELS, clean


def demosaiced_pair(photo: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    light = to_float(photo) ** 2.2 / 4 * (0.5, 1, 0.6)
    noisy = light + rng.normal(size=light.shape) * np.sqrt(0.002 * light + 1e-5)
    colours = (np.indices(light.shape[:2]) % 2).sum(0)
    sampled, tent = colours[..., None] == np.arange(3), np.outer([1, 2, 1], [1, 2, 1])[..., None]

    def bilinear(image: Pixels) -> Pixels:
        between = convolve(image * sampled, tent) / convolve(sampled * 1.0, tent)
        return np.where(sampled, image, between)

    return bilinear(noisy).clip(0, 1), bilinear(light)


PAIRS = {"pmrid": bayer_pair, "nafnet_lite": demosaiced_pair}


def write_data(photos: list[Path], folder: Path, model: str) -> Path:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for path in photos:
        crop = centre_crop(read_pixels(path, 3), CROP)
        if model in PAIRS:
            noisy, clean = PAIRS[model](crop, rng)
            np.savez(folder / f"{path.stem}.npz", noisy=noisy, clean=clean)
        else:
            Image.fromarray(crop).save(folder / f"{path.stem}.png")
    return folder


@dataclass(frozen=True)
class Measured:
    """The mean PSNR on each set of cases, and the time of the quickest case."""

    psnr: Pixels
    seconds: float


def measure(run: Run, sets: list[list[Case]]) -> Measured:
    scores, seconds = [], np.inf
    for case in (case for cases in sets for case in cases):
        started = time.process_time()
        output = run(case.noisy)
        seconds = min(seconds, time.process_time() - started)
        error = np.square(to_float(output).clip(0, 1) - to_float(case.clean)).mean()
        scores.append(-10 * np.log10(error))
    return Measured(np.reshape(scores, (len(sets), -1)).mean(1), seconds)


def prepare(source_file: Path, data: Path, folder: Path) -> tuple[Exporter, list[list[Case]]]:
    """As `convert --calib` would."""
    source = open_source(source_file)
    signature, training = source.graph.signature, find_images(data / "train" / "bsd")
    calib = open_samples(write_data(training[:CALIBRATION_PHOTOS], folder / "calib", source.name))
    val = write_data(find_images(data / "test" / "kodak24"), folder / "val", source.name)
    noise = choose_noise(None, None, source.name, [], signature)
    source, convention = with_convention(source, noise, calib, [])
    sigmas = (15, 25, 50) if signature.kind == "noise level" else ()
    images = replace(open_images(val), signature=signature)
    levels = [GaussianNoise(sigma=sigma) for sigma in sigmas] or [noise]
    sets = [list(images.cases(signature.channels, level)) for level in levels]
    return Exporter(source, noise, calib, convention=convention), sets


def figures(values: Pixels, digits: int) -> str:
    return ", ".join(f"{value:z.{digits}f}" for value in values)


def cells(exporter: Exporter, sets: list[list[Case]]) -> Iterator[str]:
    def files(setting: str) -> list[Measured]:
        export = exporter(SETTINGS[setting])
        return [measure(export.candidate(s, threads=1).denoiser, sets) for s in FORMATS]

    def cell(measured: list[Measured], floats: list[Measured]) -> str:
        drops = exact.psnr - np.min([each.psnr for each in measured], axis=0)
        ratios = (a.seconds / b.seconds for a, b in zip(floats, measured, strict=False))
        return f"{figures(drops, 3)} ({' / '.join(f'{ratio:.2g}' for ratio in ratios)})"

    signature, floats = exporter.source.graph.signature, files("fp32")
    exact, loss = floats[0], 0.0
    yield figures(measure(lambda image: baseline(signature, image), sets).psnr, 2)
    yield figures(exact.psnr, 2)
    for setting, least in WORTH_TRYING.items():
        measured = files(setting) if loss > least else []
        yield cell(measured, floats) if measured else ""
        loss = loss or max((exact.psnr - each.psnr).max() for each in measured)
    yield cell([measure(quantize_static(exporter).run_tile, sets)], floats[1:])
    theirs = ai_edge_quantizer(exporter, len(sets[0][0].noisy))
    try:
        yield cell([measure(theirs.run_tile, sets)], floats)
    except InputError:
        yield "XNNPACK refuses it"
    engine = exporter(SETTINGS["int8-ptq"]).candidate("tflite").denoiser.engine
    outside = engine.operators().fallbacks.items()
    yield ", ".join(f"{count} {name}" for name, count in outside) or "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    options = parser.parse_args()
    heading = ["model", "input", "float", *WORTH_TRYING, "ONNX Runtime", "ai-edge-quantizer"]
    print(f"| {' | '.join(heading)} | outside XNNPACK |\n|{'---|' * (len(heading) + 1)}")
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            exporter, sets = prepare(options.data / "zoo" / model, options.data, Path(folder))
            print(f"| `{Path(model).stem}` |", end="", flush=True)
            for text in cells(exporter, sets):
                print(f" {text} |", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
