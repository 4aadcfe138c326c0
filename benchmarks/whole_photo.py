"""How close a whole photo comes to the kernels' speed: `whole_photo.py`. Linux; `peers` extra."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import litert_torch
import numpy as np
import skimage.data
import torch
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from torch import nn

import hetgan_edge
from hetgan_edge.export.exporter import Exporter, in_float
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes

# The quickest model leaves the least room for overheads.
MODEL = "edge-tiny-25"

# A process of its own, since a child's peak would count the parent that it was forked from.
PEAK = """
import re, sys, hetgan_edge
hetgan_edge.denoise(sys.argv[1], model=sys.argv[2], threads=2, overwrite=True)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def photo(megapixels: float) -> Pixels:
    height = round((megapixels * 0.75e6) ** 0.5)
    return pad_to(skimage.data.astronaut(), height, height * 4 // 3)


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def tiler_and_threads(two: Denoiser) -> None:
    """LiteRT sets up once for each shape of tile, so the best of three runs is taken."""

    def warm(denoiser: Denoiser, pixels: Pixels) -> float:
        return seconds(partial(denoiser, pixels), runs=3)

    image, inside, invoke = photo(12), [], Interpreter.invoke
    first, whole = seconds(partial(two, image)), warm(two, image)
    print(f"The first photo takes {first / whole:.2f} times as long as later ones.")
    with mock.patch.object(
        Interpreter, "invoke", lambda i: inside.append(seconds(partial(invoke, i)))
    ):
        watched = seconds(partial(two, image))
    print(f"The tiler adds {watched / sum(inside) - 1:.1%} to the time in the runtime.")
    one = warm(hetgan_edge.open_denoiser(MODEL, 1), image)
    print(f"Two threads are {one / whole:.2f} times as fast as one.")
    for size in (1, 100):
        ratio = warm(two, photo(size)) / size / (whole / 12)
        print(f"At {size} MP, a pixel takes {ratio:.2f} times as long as at 12 MP.")


def memory(folder: Path) -> None:
    for model, size in (("edge-photo", 12), (MODEL, 12), (MODEL, 24)):
        Image.fromarray(photo(size)).save(path := folder / "photo.jpg", quality=92)
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path, model])) / 1000
        print(f"{model}, {size} MP JPEG: {peak:.0f} MB, {peak - 6 * size:.0f} beyond two images.")


def overlap(folder: Path, denoiser: Denoiser) -> None:
    paths = [folder / f"{index}.png" for index in range(4)]
    for path in paths:
        Image.fromarray(photo(1)).save(path)
    run = partial(hetgan_edge.denoise_files, model=denoiser, overwrite=True)
    apart, together = seconds(lambda: [run([path]) for path in paths]), seconds(partial(run, paths))
    print(
        f"On one thread, a batch of PNGs is {apart / together:.2f} times as fast as one at a time."
    )


def share_of_peak(tile: Pixels) -> None:
    """The peak is that of wide 3x3 convolutions, which reuse each byte the most."""
    wide = nn.Sequential(
        *(nn.Conv2d(a, b, 3, padding=1) for a, b in ((3, 192), (192, 192), (192, 3)))
    )
    export = Exporter(as_it_is(open_source(wide)))(SETTINGS["int8-minmax"])

    def rate(denoiser: Denoiser, pixels: Pixels) -> float:
        macs = denoiser.engine.macs_per_pixel * pixels[..., 0].size
        return macs / seconds(partial(denoiser, pixels), runs=3) / 1e9

    peak = rate(export.candidate("tflite", 2).denoiser, tile[:192, :192])
    for name in (MODEL, "edge-photo"):
        share = rate(hetgan_edge.open_denoiser(name, 2), tile) / peak
        print(f"{name} reaches {share:.0%} of the peak of {peak:.0f} GMAC/s.")


def against_litert_torch(folder: Path, tile: Pixels) -> None:
    network = litert_torch.to_channel_last_io(
        hetgan_edge.load_network(MODEL), args=[0], outputs=[0]
    )
    litert_torch.convert(network.eval(), (torch.zeros(1, *tile.shape),)).export(
        os.fspath(folder / "t")
    )
    theirs = open_bytes((folder / "t").read_bytes(), "theirs.tflite", 2)
    files = (
        theirs,
        in_float(MODEL, 2),
        hetgan_edge.open_denoiser(MODEL, 2),
    )
    pixels = (tile / np.float32(255),) * 2 + (tile,)
    times = [seconds(partial(f.run_tile, p), runs=5) for f, p in zip(files, pixels, strict=True)]
    print(
        f"litert-torch's float takes {times[0] / times[1]:.2f} times as long as our float one, "
        f"and {times[0] / times[2]:.2f} times as long as our int8 one."
    )


def main() -> None:
    tiler_and_threads(hetgan_edge.open_denoiser(MODEL, 2))
    share_of_peak(skimage.data.astronaut())
    with tempfile.TemporaryDirectory() as folder:
        memory(Path(folder))
        overlap(Path(folder), hetgan_edge.open_denoiser(MODEL, 1))
        against_litert_torch(Path(folder), skimage.data.astronaut())


if __name__ == "__main__":
    main()
