"""Two colours packed as densely as noise is: checkerboards, codes, dithers and halftones."""

import numpy as np
from PIL import Image

from hetgan_edge.data.graphics import graphic
from hetgan_edge.images.pixels import Floats, Pixels

CELLS = (1, 1, 2, 2, 3, 4, 5, 6, 8, 12)
BLACK_AND_WHITE_SHARE = 0.7
# The others fill the whole image.
ON_A_PAGE_SHARE = 0.35


def pattern(side: int, rng: np.random.Generator) -> Floats:
    """An RGB image (side, side, 3), 0 to 1."""
    plain = rng.random() < BLACK_AND_WHITE_SHARE
    colours = np.array([[0] * 3, [1] * 3]) if plain else rng.random((2, 3))
    image: Floats = colours.astype(np.float32)[_bits(side, rng) * 1]
    if rng.random() < ON_A_PAGE_SHARE:
        top, left = rng.integers(side // 2 + 1, size=2)
        page = graphic(side, rng)
        page[top:, left:] = image[top:, left:]
        return page
    return image


def _bits(side: int, rng: np.random.Generator) -> Pixels:
    cell = int(rng.choice(CELLS))
    rows, columns = (np.indices((side, side)) + rng.integers(cell, size=(2, 1, 1))) // cell
    match rng.integers(6):
        case 0:  # A checkerboard.
            return (rows + columns) % 2 == 0
        case 1:  # A bar code.
            return (rng.random(side + 1) < 0.5)[rows if rng.random() < 0.5 else columns]
        case 2 | 3:  # A 2D code.
            return (rng.random((side + 1, side + 1)) < rng.uniform(0.3, 0.7))[rows, columns]
    knots = rng.uniform(-60, 315, (int(rng.integers(2, 12)),) * 2).clip(0, 255)
    tones = Image.fromarray(knots.astype(np.uint8)).resize((side, side))
    if cell < 5:  # Error diffusion.
        return np.asarray(tones.convert("1"))
    screen = np.cos(np.indices((side, side)) * 2 * np.pi / (cell + 2)).sum(0) * 63 + 127
    return np.asarray(tones) > screen
