"""Draws the README's picture: `before_and_after.py OUTPUT.jpg`."""

import sys

import numpy as np
import skimage.data
from PIL import Image

import hetgan_edge
from hetgan_edge.data.noise import CameraNoise
from hetgan_edge.images.pixels import from_float, to_float

NOISE = CameraNoise(shot=(2e-3, 2e-3), processed=0)


def main(output: str) -> None:
    clean = to_float(skimage.data.astronaut())
    noisy = from_float(NOISE.add(clean, np.random.default_rng(0)), np.uint8)
    halves = [image[:320, 20:440] for image in (noisy, hetgan_edge.denoise(noisy))]
    Image.fromarray(np.hstack(halves)).save(output, quality=90, subsampling=0)


if __name__ == "__main__":
    main(sys.argv[1])
