"""`edge-raw` beside PMRID, on real mosaics with simulated noise: `raw_model.py DATA [CHECKPOINT]`.

DATA holds `raw` and `zoo/pmrid.onnx`. `docs/raw.md` has the method.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import hetgan_edge
from hetgan_edge.export.exporter import QUICK_INT8, in_float
from hetgan_edge.images.dng.file import read_dng
from hetgan_edge.images.dng.planes import planes_of, stacked
from hetgan_edge.images.pixels import Floats
from hetgan_edge.runtime.denoiser import Denoiser

# PMRID's sensor: its levels above black, and at each ISO the levels an electron and read variance.
LEVELS, BLACK = 959, 64
SENSOR = {1600: (0.968, 2.98), 6400: (3.846, 33.44)}
# The files have 14 bits, so that their own rounding does not count.
FINER = 16
TILES = (256, 384, 512, 768, 1024)


def through_a_dng(model: Denoiser, stated: bool, noisy: Floats, iso: int | None) -> Floats:
    gain, read = SENSOR.get(iso or 0, (0, 0))
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags += [(50714, "H", 1, BLACK * FINER), (50717, "H", 1, (BLACK + LEVELS) * FINER)]
    tags += [(51041, "d", 2, (gain / LEVELS, read / LEVELS**2))] * stated
    height, width, _ = noisy.shape
    mosaic = noisy.reshape(height, width, 2, 2).swapaxes(1, 2).reshape(2 * height, 2 * width)
    codes = np.rint((mosaic * LEVELS + BLACK) * FINER).clip(0).astype(np.uint16)
    with TemporaryDirectory() as folder:
        tifffile.imwrite(path := Path(folder, "a.dng"), codes, photometric=32803, extratags=tags)
        (outcome,) = hetgan_edge.denoise_files([path], model=model).outcomes
        return stacked(planes_of(read_dng(outcome.output)))


def through_pmrid(model: Denoiser, noisy: Floats, iso: int) -> Floats:
    """Its authors' linear transform gives every ISO the noise of 1600."""
    (gain, read), (anchor, anchor_read) = SENSOR[iso], SENSOR[1600]
    scale, shift = anchor / gain, (read / gain**2 - anchor_read / anchor**2) * anchor / LEVELS
    return (model(np.float32(noisy * scale + shift)) - shift) / scale


def scores(run: Callable[[Floats, int], Floats], mosaics: list[Floats], iso: int) -> str:
    rng, (gain, read), rows = np.random.default_rng(0), SENSOR[iso], []
    for clean in mosaics:
        levels = rng.poisson(clean * LEVELS / gain) * gain + rng.normal(0, read**0.5, clean.shape)
        output = run(np.float32(levels / LEVELS), iso)
        errors = output - clean, output.clip(0, 1) ** (1 / 2.2) - clean ** (1 / 2.2)
        rows.append([-10 * np.log10(np.square(error).mean()) for error in errors])
    return "{:.2f}, {:.2f}".format(*np.mean(rows, 0))


def best_time(model: Denoiser) -> float:
    """For the packed planes of 12 MP, on one thread, in the quickest of `TILES`."""
    dtype = np.float32 if model.engine.signature.deep else np.uint8
    planes, times = np.zeros((1500, 2000, 4), dtype), []
    for tile in [tile for tile in TILES if tile > 3 * model.engine.geometry.halo] * 2:
        started = time.process_time()
        model(planes, tile)
        times.append(time.process_time() - started)
    return min(times)


def main(data: Path, model: str | Path = "edge-raw") -> None:
    shots = [stacked(planes_of(read_dng(path))) for path in sorted((data / "raw").glob("*.dng"))]
    mosaics = [(shot * (0.5 / np.percentile(shot, 99.5))).clip(0, 1) for shot in shots]
    pmrid, int8 = data / "zoo" / "pmrid.onnx", hetgan_edge.open_denoiser(model, 1)
    rows = {
        "input": lambda noisy, _: noisy,
        "PMRID, float": partial(through_pmrid, hetgan_edge.open_denoiser(pmrid, 1)),
        "`edge-raw`, float": partial(through_a_dng, in_float(model, 1), True),
        "`edge-raw`, int8": partial(through_a_dng, int8, True),
        "the same, with no profile": partial(through_a_dng, int8, False),
    }
    for name, run in rows.items():
        print(f"| {name} | {' | '.join(scores(run, mosaics, iso) for iso in SENSOR)} |", flush=True)
    shifts = (through_a_dng(int8, False, x, None).mean((0, 1)) / x.mean((0, 1)) - 1 for x in shots)
    print(f"With no noise added, a plane's mean moves by {np.abs(list(shifts)).max():.2%} at most.")
    with TemporaryDirectory() as folder:
        theirs = hetgan_edge.convert(pmrid, QUICK_INT8, folder, allow_worse=True).files[0]
        times = best_time(int8), best_time(hetgan_edge.open_denoiser(theirs, 1))
    print("12 MP takes {:.2f} s, and {:.2f} s with PMRID's int8 file.".format(*times))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
