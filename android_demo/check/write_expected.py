"""Writes the inputs of the Java tests, and what `hetgan-edge denoise` makes of them."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import torch
from PIL import Image

import hetgan_edge
from hetgan_edge.cards import FileCard
from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.images.colour import PRIMARIES, make_profile
from hetgan_edge.images.orientation import as_stored
from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.models.catalogue import bundled_int8
from hetgan_edge.quant.settings import SETTINGS
from tests.random_models import BLOCKS, conv, seq
from tests.support import Net, export, exporter_for, smoother, with_noise


def write_cases(folder: Path) -> None:
    """Sizes below, at and above the tile of the model in `folder`, as raw RGBA."""
    tile = FileCard.model_validate_json((folder / "model.json").read_bytes()).tile
    sizes = [(1, 1), (37, 50), (tile, tile), (tile + 1, 9), (tile + 141, tile + 3)]
    with tempfile.TemporaryDirectory() as scratch:
        for width, height in sizes:
            rgb = with_noise(pad_to(skimage.data.coffee(), height, width)[:height, :width])
            Image.fromarray(rgb).save(source := Path(scratch, "noisy.png"))
            name = f"{width}x{height}"
            (folder / f"{name}.noisy").write_bytes(Image.fromarray(rgb).convert("RGBA").tobytes())
            for model in sorted(folder.glob("model.[to]*")):
                result = hetgan_edge.denoise(source, model=model, overwrite=True)
                (folder / f"{name}{model.suffix}").write_bytes(
                    Image.open(result).convert("RGBA").tobytes()
                )


def write_turned(path: Path, pixels: Pixels, orientation: int) -> None:
    exif = Image.Exif()
    exif[274] = orientation
    profile = make_profile(PRIMARIES[12], None, 3)
    Image.fromarray(as_stored(pixels, orientation)).save(
        path, exif=exif, icc_profile=profile, quality=98, subsampling=0
    )


def main(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    torch.manual_seed(0)
    strided = Net(lambda m, x: x - m.a(x), a=seq(conv(3), BLOCKS["strided"](), conv(8, 3)))
    for name in ("bundled", "strided", "grey"):
        (root / name).mkdir(parents=True)
    for suffix in (".tflite", ".json"):
        shutil.copy(
            bundled_int8(DEFAULT_MODEL).with_suffix(suffix), root / "bundled" / f"model{suffix}"
        )
    for name, module, channels in (("strided", strided, 3), ("grey", smoother(1), 1)):
        graph = read_onnx(export(module, (1, channels, 24, 32)), name)
        files = exporter_for(graph, tile=64)(SETTINGS["int8-ptq"])
        for suffix in ("tflite", "onnx", "json"):
            (root / name / f"model.{suffix}").write_bytes(files.contents(suffix))
    for folder in list(root.iterdir()):
        write_cases(folder)

    (root / "default.txt").write_text(f"{DEFAULT_MODEL}.int8\n")
    write_turned(root / "turned.jpg", with_noise(skimage.data.astronaut()[:300, 100:340]), 6)
    corner = np.zeros((32, 48, 3), np.uint8)
    corner[:16, :16] = 255
    for orientation in range(1, 9):
        write_turned(root / f"corner-{orientation}.jpg", corner, orientation)
    Image.fromarray(skimage.data.coffee()).resize((8160, 6144), Image.Resampling.NEAREST).save(
        root / "large.jpg"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
