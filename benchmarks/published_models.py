"""What int8 costs published models, beside two other quantizers: `published_models.py DATA`.

DATA holds `zoo`, `train/bsd`, `test/kodak24` and `test/cbsd68`. Needs the `peers` extra.
`docs/quantization.md` has the method.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from other_quantizers import Run, ai_edge_quantizer, quantize_static
from PIL import Image
from saturated import saturated_crops
from scipy.ndimage import convolve

from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.bayer import sensor_planes
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.errors import InputError
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import recognise
from hetgan_edge.export.source import open_source
from hetgan_edge.images.find import find_images
from hetgan_edge.images.pixels import Pixels, centre_crop, to_float
from hetgan_edge.images.read import read_pixels
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets.formats import FORMATS
from hetgan_edge.tasks.declared import Declared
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
SATURATED_PHOTOS = 18
FOR_SIGMA_25 = ("oidn_small", "opssat_dncnn")

# In dB: the slower settings are tried where PTQ loses more than this.
WORTH_TRYING = {"int8-ptq": -np.inf, "int8-qat": 0.05, "int8-a16": 0.2}

# PMRID's sensor at ISO 1600: levels above black, levels an electron, and read noise's variance.
LEVELS, GAIN, READ_VARIANCE = 959, 0.968, 2.98

Sets = dict[str, list[Case]]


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


def write_data(crops: dict[str, Pixels], folder: Path, model: str) -> Path:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for name, crop in crops.items():
        if model in PAIRS:
            noisy, clean = PAIRS[model](crop, rng)
            np.savez(folder / f"{name}.npz", noisy=noisy, clean=clean)
        else:
            Image.fromarray(crop).save(folder / f"{name}.png")
    return folder


def centres(photos: list[Path]) -> dict[str, Pixels]:
    return {path.stem: centre_crop(read_pixels(path, 3), CROP) for path in photos}


@dataclass(frozen=True)
class Measured:
    """Each case's PSNR in each set, and the time of the quickest case."""

    psnr: list[Pixels]
    seconds: float


def measure(run: Run, sets: Sets) -> Measured:
    scores, seconds = [], np.inf
    for cases in sets.values():
        errors = []
        for case in cases:
            started = time.process_time()
            output = run(case.noisy)
            seconds = min(seconds, time.process_time() - started)
            errors.append(np.square(to_float(output).clip(0, 1) - to_float(case.clean)).mean())
        scores.append(-10 * np.log10(errors))
    return Measured(scores, seconds)


def prepare(source_file: Path, data: Path, folder: Path) -> tuple[Exporter, Sets]:
    """As `convert --calib` would."""
    source = open_source(source_file)
    training = centres(find_images(data / "train" / "bsd")[:CALIBRATION_PHOTOS])
    calib = open_samples(write_data(training, folder / "calib", source.name))
    declared = Declared(noise=GaussianNoise() if source.name in FOR_SIGMA_25 else None)
    subject, sets = recognise(source, declared, calib, gated=True, must_gain=True), {}
    kodak, bsd = (find_images(data / "test" / name) for name in ("kodak24", "cbsd68"))
    saturated = saturated_crops(kodak + bsd, CROP, SATURATED_PHOTOS)
    for name, crops in ("Kodak", centres(kodak)), ("saturated", saturated):
        images, task = open_images(write_data(crops, folder / name, source.name)), subject.task
        if not task.signature.takes_level:
            sets[name] = list(images.cases(task))
        for sigma in (15, 25, 50) if task.signature.takes_level else ():
            told = replace(task, noise=GaussianNoise(sigma=sigma))
            sets[f"{name}, {sigma}"] = list(images.cases(told))
    return Exporter(subject, calib), sets


def columns(exporter: Exporter, sets: Sets) -> Iterator[list[str]]:
    """Each has a cell for each set, and then one for speed."""

    def files(setting: str) -> list[Measured]:
        export = exporter(SETTINGS[setting])
        return [measure(export.candidate(s, threads=1).denoiser, sets) for s in FORMATS]

    def drops(measured: list[Measured]) -> list[Pixels]:
        """For each set, those of the worse file."""
        by_set = zip(exact.psnr, *(each.psnr for each in measured), strict=True)
        return [max((own - each for each in others), key=np.mean) for own, *others in by_set]

    def column(measured: list[Measured], floats: list[Measured]) -> list[str]:
        ratios = (a.seconds / b.seconds for a, b in zip(floats, measured, strict=False))
        cells = [f"{each.mean():z.3f} ({each.max():z.2f})" for each in drops(measured)]
        return [*cells, " / ".join(f"{ratio:.2g}" for ratio in ratios)]

    floats, loss = files("fp32"), 0.0
    exact, blank = floats[0], [""] * (len(sets) + 1)
    yield [*sets, "speed"]
    for measured in measure(exporter.subject.task.baseline, sets), exact:
        yield [*(f"{each.mean():.2f}" for each in measured.psnr), ""]
    for setting, least in WORTH_TRYING.items():
        measured = files(setting) if loss > least else []
        yield column(measured, floats) if measured else blank
        loss = loss or max(each.mean() for each in drops(measured))
    yield column([measure(quantize_static(exporter).run_tile, sets)], floats[1:])
    theirs = ai_edge_quantizer(exporter, len(next(iter(sets.values()))[0].noisy))
    try:
        yield column([measure(theirs.run_tile, sets)], floats)
    except InputError:
        yield ["XNNPACK refuses it", *blank[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    options = parser.parse_args()
    others = "ONNX Runtime", "ai-edge-quantizer"
    heading = ["model", "photos", "input", "float", *WORTH_TRYING, *others]
    print(f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            exporter, sets = prepare(options.data / "zoo" / model, options.data, Path(folder))
            for index, row in enumerate(zip(*columns(exporter, sets), strict=True)):
                print(f"| {f'`{Path(model).stem}`' * (not index)} | {' | '.join(row)} |")
            engine = exporter(SETTINGS["int8-ptq"]).candidate("tflite").denoiser.engine
            print(
                model, "outside XNNPACK:", engine.operators().fallbacks, file=sys.stderr, flush=True
            )


if __name__ == "__main__":
    main()
