"""The scenes that calibration adds to photos, so that it covers the whole colour cube."""

from itertools import product

import numpy as np

from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.images.pixels import BT601, Floats

CORNERS = np.array(list(product((0, 1), repeat=3)), np.float32)
HARSH_CONTRAST = 0.35


def regraded(photo: Floats, rng: np.random.Generator) -> Floats:
    """With its channels shuffled, perhaps negated, and with more contrast and another tint."""
    photo = photo[..., rng.permutation(photo.shape[2])]
    photo = 1 - photo if rng.random() < 0.5 else photo
    mean = photo.mean((0, 1))
    tint = rng.normal(0, 0.15) + rng.normal(0, 0.08, len(mean))
    return ((photo - mean) * rng.uniform(1, 1.8) + mean + tint).clip(0, 1).astype(np.float32)


def vivid(side: int, rng: np.random.Generator, corner: int) -> Floats:
    """Shapes and shading from this corner of the cube to another, as of petals on leaves."""
    luma = dead_leaves(side, rng) @ BT601[:, None]
    contrast = rng.uniform(1, 3) / (luma.std() + 1e-3)
    curve = np.tanh((luma - luma.mean()) * contrast / 2)
    blend = (curve - curve.min()) / (np.ptp(curve) + 1e-6)
    first, second = CORNERS[(corner + np.array([0, rng.integers(1, len(CORNERS))])) % len(CORNERS)]
    return (first + (second - first) * blend).astype(np.float32)


def harsh(side: int, rng: np.random.Generator) -> Floats:
    """Fine texture from black to white, as of snow on rock or sun through leaves."""
    fine = dead_leaves(2 * side, rng).reshape(side, 2, side, 2, 3).mean((1, 3))
    gain = HARSH_CONTRAST / (fine.std((0, 1)).mean() + 1e-3)
    return (0.5 + gain * (fine - fine.mean((0, 1)))).clip(0, 1).astype(np.float32)
