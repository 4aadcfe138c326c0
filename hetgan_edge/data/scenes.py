"""The scenes that calibration adds to photos, so that it covers the whole colour cube."""

from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.images.pixels import BT601, Floats

CORNERS = np.array(list(product((0, 1), repeat=3)), np.float32)
CELLS_A_SIDE = 4


def regraded(photo: Floats, rng: np.random.Generator) -> Floats:
    """With its channels shuffled, perhaps negated, and with more contrast and another tint."""
    photo = photo[..., rng.permutation(photo.shape[2])]
    photo = 1 - photo if rng.random() < 0.5 else photo
    mean = photo.mean((0, 1))
    tint = rng.normal(0, 0.15) + rng.normal(0, 0.08, len(mean))
    return ((photo - mean) * rng.uniform(1, 1.8) + mean + tint).clip(0, 1).astype(np.float32)


def vivid(side: int, rng: np.random.Generator) -> Floats:
    """Shapes and shading that run between two corners of the cube, as petals on leaves do."""
    luma = dead_leaves(side, rng) @ BT601[:, None]
    contrast = rng.uniform(1, 3) / (luma.std() + 1e-3)
    blend = 0.5 + np.tanh((luma - luma.mean()) * contrast / 2) / 2
    first, second = rng.permutation(CORNERS)[:2]
    return (first + (second - first) * blend).astype(np.float32)


def swatches(side: int, rng: np.random.Generator) -> Floats:
    """Flat cells: every corner of the cube, and as many colours from its faces."""
    faces = rng.random((CELLS_A_SIDE**2 - len(CORNERS), 3))
    faces = np.where(rng.random(faces.shape) < 0.6, faces.round(), faces)
    colours = rng.permutation(np.vstack([CORNERS, faces])).reshape(CELLS_A_SIDE, -1, 3)
    cells = np.arange(side) * CELLS_A_SIDE // side
    soft = gaussian_filter(colours[np.ix_(cells, cells)], rng.uniform(0.6, 2), axes=(0, 1))
    return soft.astype(np.float32)
