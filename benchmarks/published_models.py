"""What int8 costs published upscalers, RAW and noise-level models: `published_models.py DATA`.

DATA holds `zoo`, `train/bsd` and `test/kodak24`. Each model goes through `convert`, calibrated on
192-pixel crops of eight training photos, and is scored on such crops of Kodak24. A drop is that of
the worse of the two formats.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import hetgan_edge
from hetgan_edge.data.bayer import sensor_planes
from hetgan_edge.images.find import find_images
from hetgan_edge.images.pixels import centre_crop
from hetgan_edge.images.read import read_pixels
from hetgan_edge.validation.evaluate import Evaluation

MODELS = (
    "xlsr_x3.onnx",
    "edsr_x2.tflite",
    "spanf_x4.onnx",
    "rlfn_s_x2.onnx",
    "pmrid.onnx",
    "ffdnet_two_inputs.onnx",
)
CROP = 192
CALIBRATION_PHOTOS = 8

# PMRID's sensor at ISO 1600: levels above black, levels an electron, and read noise's variance.
LEVELS, GAIN, READ_VARIANCE = 959, 0.968, 2.98


def write_data(photos: list[Path], folder: Path, raw: bool) -> Path:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for path in photos:
        crop = centre_crop(read_pixels(path, 3), CROP)
        if raw:
            clean = sensor_planes(crop) / 4
            read = rng.normal(0, READ_VARIANCE**0.5, clean.shape)
            noisy = np.rint(rng.poisson(clean * LEVELS / GAIN) * GAIN + read) / LEVELS
            np.savez(folder / f"{path.stem}.npz", noisy=noisy, clean=clean)
        else:
            Image.fromarray(crop).save(folder / f"{path.stem}.png")
    return folder


def measure(data: Path, model: str, setting: str, folder: Path) -> list[Evaluation]:
    raw, source = model.startswith("pmrid"), data / "zoo" / model
    training = find_images(data / "train" / "bsd")[:CALIBRATION_PHOTOS]
    calib = write_data(training, folder / "calib", raw)
    val = write_data(find_images(data / "test" / "kodak24"), folder / "val", raw)
    if not model.startswith("ffdnet"):
        return hetgan_edge.convert(source, setting, folder, calib=calib, val=val).report.evaluations
    # One file serves all three levels, so `convert` need not score its own.
    one = write_data(training[:1], folder / "one", raw)
    files = hetgan_edge.convert(source, setting, folder, calib=calib, val=one, sigma="15:50").files
    reports = (hetgan_edge.validate([source, *files[:2]], val, sigma=s) for s in (15, 25, 50))
    return [report.evaluations[0] for report in reports]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--setting", default="int8-ptq")
    args = parser.parse_args()
    print(
        f"| model | data | input or bicubic | float | {args.setting} drop |\n|---|---|---|---|---|"
    )
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            for run in measure(args.data, model, args.setting, Path(folder)):
                drop = max(row.drop.psnr for row in run.rows if row.drop)
                scores = f"{run.noisy.psnr:.2f} | {run.rows[0].psnr:.2f} | {drop:.3f}"
                print(f"| `{Path(model).stem}` | {run.condition} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
