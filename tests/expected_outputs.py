"""What `hetgan-edge denoise` makes of a few images, for the C, web and Android code to match.

`python -m tests.expected_outputs FOLDER [MODEL...]` writes a folder for each model:

    model.json, model.tflite    and model.onnx, but for `bundled`, which is the default model
    model.page                  the TFLite file with float ends, but for `bundled`
    WxH.ppm, WxH.png            one noisy RGB image, in two formats
    cases.txt                   a line a case: runtime strength chroma_strength input output sigma

The runtime is `tflite` or `onnx`. Input and output name binary PPM files in the same folder.
Sigma is 0 for a model that takes none.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import skimage.data
import torch
from PIL import Image

import hetgan_edge
from hetgan_edge.cards import FileCard
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.fitting import for_page
from hetgan_edge.export.recognition import recognise
from hetgan_edge.export.source import Source
from hetgan_edge.images.pixels import pad_to
from hetgan_edge.models.catalogue import bundled_int8
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.tasks.declared import AS_IT_IS, Declared
from tests.random_models import BLOCKS, conv, seq
from tests.support import Net, export, smoother, with_noise

# Each of these is the strided model, with that `fill` on its card.
FILLS = ("reflect", "replicate", "zeros")
OTHER_KINDS = ("upscaler", "level", "rgba")
SIGMA = 30
MODELS = ("bundled", "strided", "wide", "grey", *FILLS, *OTHER_KINDS)
FULL = [(1, 1)]
BLENDS = [(0.4, 0.4), (0, 0), (0.3, 1), (1, 0.15)]


def write_model(name, folder):
    if name == "bundled":
        for suffix in (".tflite", ".json"):
            shutil.copy(bundled_int8(DEFAULT_MODEL).with_suffix(suffix), folder / f"model{suffix}")
        return
    torch.manual_seed(0)
    strided = Net(lambda m, x: x - m.a(x), a=seq(conv(3), BLOCKS["strided"](), conv(8, 3)))
    upscaler = seq(strided, conv(3, 27), torch.nn.PixelShuffle(3), torch.nn.Sigmoid())
    body = seq(conv(4), BLOCKS["strided"](), conv(8, 4 if name == "rgba" else 3))
    module, channels = {
        "grey": (smoother(1), 1),
        "upscaler": (upscaler, 3),
        "level": (Net(lambda m, x: x[:, :3] - m.a(x), a=body), 4),
        "rgba": (Net(lambda m, x: x - m.a(x), a=body), 4),
    }.get(name, (strided, 3))
    graph = read_onnx(export(module, (1, channels, 24, 32)), name)
    graph = replace(graph, fill=name) if name in FILLS else graph
    noise = GaussianNoise(sigma=(15, 50) if name == "level" else 25)
    declared = Declared("other" if name == "rgba" else None, noise, AS_IT_IS)
    subject = recognise(Source("test", graph, Declared(), "0" * 64), declared)
    files = Exporter(subject, tile="96x64" if name == "wide" else 64)(SETTINGS["int8-ptq"])
    (folder / "model.page").write_bytes(for_page(files)[1])
    for suffix in ("tflite", "onnx", "json"):
        (folder / f"model.{suffix}").write_bytes(files.contents(suffix))


def write_cases(folder):
    """Sizes below, at and above the tile of the model in `folder`."""
    card = FileCard.model_validate_json((folder / "model.json").read_bytes())
    tile = card.tile
    # Python blends a grey model's change to a colour image in floats, which can round otherwise.
    blends = (
        BLENDS if card.channels == 3 and folder.name not in (*FILLS, "upscaler", "rgba") else []
    )
    sigma = SIGMA if folder.name == "level" else None
    sizes = [(1, 1), (37, 50), (tile, tile), (tile + 1, 9), (tile + 141, tile + 3)]
    denoisers = {
        path.suffix[1:]: hetgan_edge.open_denoiser(path)
        for path in sorted(folder.glob("model.[to]*"))
    }
    lines = []
    for width, height in sizes:
        noisy = with_noise(pad_to(skimage.data.coffee(), height, width)[:height, :width])
        size = f"{width}x{height}"
        for suffix in ("ppm", "png"):
            Image.fromarray(noisy).save(folder / f"{size}.{suffix}", compress_level=1)
        for runtime, denoiser in denoisers.items():
            for strength, chroma in FULL + blends * (size == "37x50"):
                result = hetgan_edge.denoise(
                    noisy, model=denoiser, strength=strength, chroma_strength=chroma, sigma=sigma
                )
                output = f"{size}.{runtime}.{strength}-{chroma}.ppm"
                Image.fromarray(result).save(folder / output)
                lines.append(f"{runtime} {strength} {chroma} {size}.ppm {output} {sigma or 0}\n")
    (folder / "cases.txt").write_text("".join(lines))


def write_expected(root, models=MODELS):
    for name in models:
        shutil.rmtree(root / name, ignore_errors=True)
        (root / name).mkdir(parents=True)
        write_model(name, root / name)
        write_cases(root / name)


if __name__ == "__main__":
    write_expected(Path(sys.argv[1]), sys.argv[2:] or MODELS)
