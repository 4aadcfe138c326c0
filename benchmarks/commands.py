"""Every command, on a small and a large input: `commands.py PHOTOS [--against CLONE] [WORD...]`.

PHOTOS is a folder of clean photos, such as Kodak24. CLONE is another version of this project, whose
commands are timed in turn with these. Only jobs whose names have one of the WORDs are run. Linux.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parents[1]
PHOTO_KINDS = ("jpg", "png", "webp", "tif", "heic", "dng")
SIZES = ("small", "large")

# Each job's command, and the same in Python.
JOBS = {
    "a wrong argument to convert": ("convert --setting int9", None),
    "a wrong argument to train": ("train edge-photo --data none -o out", None),
    "models": ("models", "list_models()"),
    "inspect": ("inspect edge-photo", "inspect('edge-photo')"),
    "bench": ("bench edge-photo-tiny --runs 3", "benchmark('edge-photo-tiny', runs=3)"),
    "convert, float": ("convert -o out", "convert(output='out')"),
    "convert, int8": ("convert --int8 -o out", "convert(precision='int8', output='out')"),
    "convert, Core ML": ("convert edge-photo-tiny --fp16 --target coreml -o out", None),
    **{
        f"PTQ, {name}": (f"convert {name}.onnx --setting int8-ptq --allow-worse -o out", None)
        for name in ("upscaler", "transposed", "convolution")
    },
    **{
        f"denoise, {size} {kind}": (
            f"denoise {size}.{kind} -o out.{kind}",
            f"denoise_files(['{size}.{kind}'], 'out.{kind}')",
        )
        for kind in PHOTO_KINDS
        for size in SIZES
    },
    **{
        f"score, {size}": (f"score {size}.png {size}.jpg", f"score('{size}.png', '{size}.jpg')")
        for size in SIZES
    },
    **{
        f"validate, {size}": (
            f"validate edge-photo --data {size}",
            f"validate('edge-photo', '{size}')",
        )
        for size in SIZES
    },
    "train, 6 s": ("train edge-photo-tiny --data large --minutes 0.1 -o out", None),
    "distill, 30 s": ("distill edge-photo --data large --minutes 0.5 -o out", None),
}


def write_inputs(photos: Path, folder: Path) -> None:
    """Of 1.2 and 12 MP: the photos, enlarged twice and set side by side, with camera noise."""
    import numpy as np
    import pillow_heif
    import tifffile
    import torch
    from PIL import Image
    from torch import nn

    from hetgan_edge.data.bayer import sensor_planes
    from hetgan_edge.data.noise import CameraNoise

    pillow_heif.register_heif_opener()
    paths, rng = sorted(photos.iterdir()), np.random.default_rng(0)
    for size, count, (width, height) in ("small", 2, (1264, 948)), ("large", 24, (4000, 3000)):
        (folder / size).mkdir()
        for path in paths[:count]:
            shutil.copy(path, folder / size)
        sheet = Image.new("RGB", (width, height))
        for index, path in enumerate(paths[:9]):
            enlarged = Image.open(path).convert("RGB").resize((1536, 1024))
            sheet.paste(enlarged, (index % 3 * 1536, index // 3 * 1024))
        deep = CameraNoise(shot=(2e-3, 2e-3), processed=0).add(np.asarray(sheet), rng, np.uint16)
        tifffile.imwrite(folder / f"{size}.tif", deep, compression="zlib", predictor=True)
        noisy = Image.fromarray((deep >> 8).astype(np.uint8))
        for kind in "jpg", "png", "webp", "heic":
            quick = {"enc_params": {"preset": "ultrafast"}, "method": 0, "compress_level": 3}
            noisy.save(folder / f"{size}.{kind}", quality=60 if kind == "heic" else 92, **quick)
        planes = rng.poisson(sensor_planes(np.asarray(sheet)) * 500) * 6 + 256
        mosaic = planes.reshape(height // 2, -1, 2, 2).swapaxes(1, 2).reshape(height, width)
        tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2))]
        tags += [(33422, "B", 4, (0, 1, 1, 2)), (50714, "H", 1, 256), (50717, "H", 1, 4095)]
        tifffile.imwrite(
            folder / f"{size}.dng", np.uint16(mosaic), photometric=32803, extratags=tags
        )

    def layers(width: int, count: int) -> list[nn.Module]:
        pairs = (
            (nn.Conv2d(width if n else 3, width, 3, padding=1), nn.ReLU()) for n in range(count)
        )
        return [layer for pair in pairs for layer in pair]

    torch.manual_seed(0)
    warnings.simplefilter("ignore", DeprecationWarning)
    models = {
        "upscaler": (*layers(64, 17), nn.Conv2d(64, 12, 3, padding=1), nn.PixelShuffle(2)),
        "transposed": (*layers(56, 2), nn.ConvTranspose2d(56, 3, 9, 3, 4, 2)),
        "convolution": (*layers(56, 2), nn.Conv2d(56, 27, 3, padding=1), nn.PixelShuffle(3)),
    }
    for name, parts in models.items():
        free = {"input_names": ["x"], "dynamic_axes": {"x": {2: "height", 3: "width"}}}
        example, path = (torch.zeros(1, 3, 64, 64),), folder / f"{name}.onnx"
        torch.onnx.export(nn.Sequential(*parts), example, path, dynamo=False, **free)


def measure(arguments: list[str], clone: Path, folder: Path) -> tuple[float, float, int, int]:
    """A fresh process's seconds and peak MB, the bytes of its output photo, and its status."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    environment = os.environ | {"PYTHONPATH": str(clone)}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds, size = time.perf_counter() - started, 0
    for path in folder.glob("out.*"):
        size += path.stat().st_size
        path.unlink()
    return seconds, usage.ru_maxrss / 1000, size, os.waitstatus_to_exitcode(status)


def row(name: str, folder: Path, other: Path | None) -> str:
    line, call = JOBS[name]
    command = ["-m", "hetgan_edge", *shlex.split(line)]
    seconds, peak, size, status = measure(command, HERE, folder)
    if (status == 2) != name.startswith("a wrong"):
        raise SystemExit(f"{name}: ended with status {status}")
    cells = [name, f"{seconds:.2f}", f"{peak:.0f}", ""]
    if call:
        cells[3] = f"{measure(['-c', f'import hetgan_edge as h; h.{call}'], HERE, folder)[0]:.2f}"
    if other and (theirs := measure(command, other, folder))[3] == status:
        cells += [f"{theirs[0] / seconds:.2f}", f"{theirs[1]:.0f}"]
        cells += [f"{size / theirs[2]:.2f}"] if size else []
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--against", type=Path)
    options = parser.parse_intermixed_args()
    heading = "| job | s | peak MB | s in Python |"
    print(heading + " times as fast | the other's peak MB | file size |" * bool(options.against))
    with TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak counts the parent that it was forked from.
        if not (child := os.fork()):
            write_inputs(options.photos, Path(folder))
            os._exit(0)
        os.waitpid(child, 0)
        for name in JOBS:
            if not options.words or any(word in name for word in options.words):
                print(
                    row(name, Path(folder), options.against and options.against.resolve()),
                    flush=True,
                )


if __name__ == "__main__":
    main()
