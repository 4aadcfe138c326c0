"""`python -m examples.c.test_mosaic PROGRAM` compares the built test_mosaic.c with `denoise`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import hetgan_edge
from hetgan_edge.images.dng.file import read_dng
from hetgan_edge.photos.mosaic import denoise_mosaic
from hetgan_edge.progress import silent
from tests.dngs import PHASES, as_codes, rationals, scene, shot, write_dng

PHASE_STARTS = {"RGGB": (0, 0), "GRBG": (0, 1), "GBRG": (1, 0), "BGGR": (1, 1)}


def smooth(planes: np.ndarray, **_: object) -> np.ndarray:
    shares, left = np.arange(1, 5), np.pad(planes, [(0, 0), (1, 0), (0, 0)])[:, :-1]
    return ((shares * left + (15 - shares) * planes + 7) // 15).astype(np.uint8)


def main(program: str, folder: Path) -> None:
    smooth.engine = hetgan_edge.open_denoiser("edge-raw").engine
    for phase, (top, left) in PHASE_STARTS.items():
        codes = as_codes(shot(scene(192, 256) * 2.5))[top:, left : 255 + top]
        black = np.roll([[256, 250], [244, 238]], (top, left), (0, 1))
        tags = (50713, "H", 2, (2, 2)), rationals(50714, black)
        dng = read_dng(write_dng(folder / "a.dng", codes, *tags, pattern=PHASES[phase]))
        assert denoise_mosaic(smooth, dng, 1.0, silent) is None
        command = [program, *map(str, (*codes.shape[::-1], left, top))]
        values = np.frombuffer(subprocess.check_output(command, input=codes.tobytes()), np.uint16)
        errors = np.abs(values.astype(int) - dng.codes.ravel())
        # A value near a half may round either way on its way into the model.
        assert (errors > 1).mean() < 1e-3 and (values != codes.ravel()).mean() > 0.5, phase
    print("C denoises a mosaic of each phase as Python does")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
