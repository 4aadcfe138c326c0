"""Writes the inputs of the Java tests: the shared expected outputs, and photos for the app."""

import shutil
import sys
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.images.colour import PRIMARIES, make_profile
from hetgan_edge.images.orientation import unturned
from hetgan_edge.images.pixels import Pixels
from tests.expected_outputs import write_expected
from tests.support import with_noise


def write_turned(path: Path, pixels: Pixels, orientation: int) -> None:
    exif = Image.Exif()
    exif[274] = orientation
    profile = make_profile(PRIMARIES[12], None, 3)
    Image.fromarray(unturned(pixels, orientation)).save(
        path, exif=exif, icc_profile=profile, quality=98, subsampling=0
    )


def main(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    write_expected(root)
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
