"""Bringing a dark or linear deep photo into the range that models are trained on, and back.

A model errs by about one level of 255 wherever it looks. That drowns a photo whose detail and noise
span a few such levels: 10-bit values in a 16-bit file, a dim exposure, the shadows of linear light.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hetgan_edge.images.pixels import Floats, Pixels, pad_to, to_float

BLOCK = 8
BANDS = 16
MOST_BLOCKS_A_SIDE = 128
# A smaller gain wins too little to be worth treating a photo differently.
LEAST_GAIN = 2
HEADROOM = 1.1
# Highlights that are this many times brighter than the rest are left above the range.
LAMP = 8
GAMMA = 2.2
# Photon noise grows as the root of linear light, and hardly at all once that is gamma-encoded.
LINEAR_GROWTH = 0.25
# Texture can mimic that. So a photo that fills its range must show it more plainly, with the harm
# of linear light: a scene far below its peak, and shadows whose noise is near the model's error.
PLAIN_GROWTH = 0.35
LINEAR_MEDIAN = 0.3
FAINT_SIGMA = 2.5 / 255


@dataclass(frozen=True)
class Tone:
    """A power curve that takes `black` to 0 and `black + span` to 1."""

    black: float
    span: float
    gamma: float = 1.0

    def forward(self, image: Floats) -> Floats:
        return ((image - self.black) / self.span).clip(0, 1) ** (1 / self.gamma)

    def back(self, shown: Floats) -> Floats:
        return shown.clip(0) ** self.gamma * self.span + self.black

    def __str__(self) -> str:
        steps = [f"brightened {1 / self.span:.3g} times"] if self.span < 0.95 else []
        steps += ["gamma-encoded as linear light"] if self.gamma != 1 else []
        return f"brought into the model's range ({' and '.join(steps)}) and back"


def find_tone(colour: Pixels, alpha: Pixels | None, most_noise: float) -> Tone | None:
    """The curve that a photo needs, if any. It stops short of raising noise past `most_noise`."""
    if colour.dtype == np.uint8:
        return None
    blocks = _blocks(colour)
    if alpha is not None and (visible := _blocks(alpha).all((1, 2, 3))).any():
        blocks = blocks[visible]
    # An 8-bit photo in a wider type gives what it gives as 8 bits.
    if np.abs(blocks * 255 - np.rint(blocks * 255)).max() < 1e-3:
        return None
    # The dimmest of four neighbours passes over hot pixels, and the percentile over small lamps.
    tops = sliding_window_view(blocks, (2, 2), (2, 3)).min((4, 5)).max((1, 2, 3))
    usual = np.percentile(tops, 99)
    brightest = tops.max() if tops.max() < LAMP * usual else usual
    peak = float(min(HEADROOM * brightest, blocks.max(), 1))
    black = float(blocks.min())
    if peak <= black:
        return None
    median = float(np.median(blocks.mean(1)))
    sigmas, growth = _noise(blocks.reshape(-1, BLOCK, BLOCK), black)
    least_span = float(np.median(sigmas)) / most_noise
    dark = max(peak, least_span) * LEAST_GAIN <= 1
    crushed = median < LINEAR_MEDIAN * peak and sigmas[0] < FAINT_SIGMA
    span = min(max(peak - black, least_span), 1)
    if (dark and growth > LINEAR_GROWTH) or (crushed and growth > PLAIN_GROWTH):
        return Tone(black, span, GAMMA)
    return Tone(black, span) if dark else None


def _blocks(pixels: Pixels) -> Floats:
    """Small squares from all over the photo: (count, channels, side, side)."""
    pixels = pad_to(pixels, BLOCK, BLOCK)
    down, across = (max(BLOCK, side // MOST_BLOCKS_A_SIDE) for side in pixels.shape[:2])
    squares = sliding_window_view(pixels, (BLOCK, BLOCK), (0, 1))[::down, ::across]
    return to_float(squares).reshape(-1, pixels.shape[2], BLOCK, BLOCK)


def _noise(squares: Floats, black: float) -> tuple[Floats, float]:
    """Sigma from the shadows up, and the power of brightness that it grows by."""
    # Clipping hides noise, which would make it seem to grow away from black.
    clipped = (squares <= black) | (squares >= squares.max())
    squares = squares[clipped.mean((1, 2)) < 0.25]
    if len(squares) < 4 * BANDS:
        return np.zeros(1, np.float32), 0.0
    # Pixels two apart, because demosaicing makes neighbours share their noise.
    rows = squares[:, 2:] - squares[:, :-2]
    # Four pixels double sigma, and a normal variable's median size is 0.6745 sigma.
    sigmas = np.median(np.abs(rows[..., 2:] - rows[..., :-2]), (1, 2)) / (2 * 0.6745)
    levels = np.median(squares, (1, 2)) - black
    bands = np.array_split(np.argsort(levels), BANDS)
    # The smoothest squares of each brightness hold the least texture.
    sigma = np.array([np.percentile(sigmas[band], 10) for band in bands])
    level = np.array([np.median(levels[band]) for band in bands])
    measurable = sigma.min() > 0 and level[-1] > 2 * level[0]
    growth = np.polyfit(np.log(level), np.log(sigma), 1)[0] if measurable else 0
    return sigma, float(growth)
