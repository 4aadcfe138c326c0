"""Generated images for calibration: occluding discs, whose statistics resemble a photo's."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from hetgan_edge.images.pixels import Floats

OVERSAMPLE = 2
LEAVES = 1500


def dead_leaves(side: int, rng: np.random.Generator) -> Floats:
    """An RGB image (side, side, 3), 0 to 1.

    Brightness, contrast, saturation, scale and sharpness vary from image to image, from near-flat
    sky or shadow to dense, saturated texture.
    """
    size = side * OVERSAMPLE
    base = rng.uniform(0.02, 0.98) + rng.normal(0, 0.12, 3)
    contrast, saturation = np.exp(rng.uniform(np.log(0.04), np.log(0.5))), rng.uniform(0.1, 0.6)
    colours = base + contrast * (
        rng.normal(size=(LEAVES, 1)) + rng.normal(0, saturation, (LEAVES, 3))
    )
    fills = np.rint(colours.clip(0, 1) * 255).astype(int)
    # A density of radius^-3 makes the image look alike at every scale.
    smallest = OVERSAMPLE * np.exp(rng.uniform(0, np.log(12)))
    radii = np.minimum(smallest / np.sqrt(1 - rng.random((LEAVES, 1))), size)
    extents = radii * np.exp(rng.normal(0, 0.4, (LEAVES, 2)))
    centres = rng.uniform(-0.1, 1.1, (LEAVES, 2)) * size

    canvas = Image.new("RGB", (size, size), tuple(fills[0]))
    draw = ImageDraw.Draw(canvas)
    for fill, centre, extent in zip(fills, centres, extents, strict=True):
        draw.ellipse([*(centre - extent), *(centre + extent)], tuple(fill))
    image = np.asarray(canvas.reduce(OVERSAMPLE), np.float32) / 255
    blur = rng.uniform(0, 1.1) ** 2
    shading = np.linspace(-1, 1, side)[:, None, None] * rng.normal(0, 0.08)
    soft: Floats = (gaussian_filter(image, (blur, blur, 0)) + shading).clip(0, 1).astype(np.float32)
    return soft
