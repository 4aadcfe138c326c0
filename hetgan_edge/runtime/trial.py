"""A quick trial of a file on a made-up scene, to catch one that reads pixels in another way.

`convention.find_convention` is told what noise a model is for. Here that is not known, so each
reading is judged at the level of noise that suits it best. A file that denoises under no
reading, as an untrained one, is not faulted.
"""

from collections.abc import Callable
from typing import get_args

import numpy as np

from hetgan_edge.cards import Convention, Prediction, Range
from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Floats

SIGMAS = np.array([5, 12, 25, 50]) / 255
PATCH_SIDE = 24
# In dB over the noisy input. Trained models gain 7 to 14 at their own level of noise.
DENOISES = 3.0
# In dB, over all levels of noise.
AS_GOOD, CLEARLY_WORSE = 0.5, 2.0


def other_convention(
    run: Callable[[Floats], Floats], channels: int, largest_side: int | None = None
) -> Convention | None:
    """The convention that `run` plainly has, if it is not 0 to 1 in and the image out."""
    side = min(PATCH_SIDE, (largest_side or 4 * PATCH_SIDE) // 4)
    if side < 6:
        return None
    clean, noisy = _scene(side, channels)

    def output(given: Floats) -> Floats:
        try:
            return run(given)
        except InputError:  # Pixels out of a model's range can overflow it.
            return np.full_like(given, 1e9)

    def gains(denoised: Floats) -> Floats:
        """For each sigma, away from the edges, where padding with zeros costs a simple filter."""
        inside = slice(side // 6, -(side // 6))
        before, after = (
            np.square(image - clean, dtype=float)
            .reshape(len(SIGMAS), side, -1, channels)[:, inside, inside]
            .mean((1, 2, 3))
            for image in (noisy, denoised)
        )
        return 10 * np.log10(before / (after + 1e-12))

    plain = output(noisy)
    if (own := gains(plain)).max() >= DENOISES:
        # A model for -1 to 1 passes for one of twice the noise. But it is as good below 0 as above,
        # and worse above 1. A filter with no bias can be so too, and suits every range.
        below = gains(output(noisy - 1) + 1).mean()
        centred = (
            below > own.mean() - AS_GOOD
            and below > gains(output(noisy + 1) - 1).mean() + CLEARLY_WORSE
            and not np.allclose(2 * output(noisy * np.float32(0.5)), plain, atol=1 / 255)
        )
        return Convention(range="-1:1") if centred else None
    best, best_gain = None, max(own.max(), 0) + DENOISES
    for span in get_args(Range):
        fed = Convention(range=span)
        given = noisy * fed.scale + fed.shift
        result = plain if fed == Convention() else output(given)
        for prediction in get_args(Prediction):
            convention = Convention(range=span, predicts=prediction)
            kept, sign = convention.weights
            gain = gains((kept * given + sign * result - fed.shift) / fed.scale).max()
            if gain > best_gain:
                best, best_gain = convention, gain + AS_GOOD
    return best


def _scene(side: int, channels: int) -> tuple[Floats, Floats]:
    """Clean and noisy: a row for each sigma, of four shaded patches that each hold an edge."""
    rng = np.random.default_rng(0)
    down, across = np.mgrid[:side, :side, :1][:2] / side - 0.5
    patches = [
        level
        + rng.uniform(-0.05, 0.05, channels)
        + 0.1 * (np.sign(across * np.cos(angle) + down * np.sin(angle)) + down)
        for level, angle in zip(np.linspace(0.25, 0.75, 4), (0.3, 2.0, 4.1, 5.6), strict=True)
    ]
    clean = np.tile(np.hstack(patches), (len(SIGMAS), 1, 1))
    noise = rng.standard_normal(clean.shape) * SIGMAS.repeat(side)[:, None, None]
    return clean.astype(np.float32), (clean + noise).clip(0, 1).astype(np.float32)
