"""What a camera's sensor and processing do to noise. Images are (height, width, 1 or 3), 0 to 1.

A clean photo is taken back to sensor values, after Brooks et al. (2019), to find how much noise
each would have. Only that noise goes forward again, so the clean photo stays an exact target.
Each stage draws its settings once and then works on any strip of rows, which bounds memory.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter

from hetgan_edge.images.pixels import Floats, Pixels, with_channels

# How far the noise of one pixel can spread through demosaicing and smoothing.
REACH = 16

BAYER = np.array([[0, 1], [1, 2]])
_TENT = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None]
_CROSS = np.array([[0, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 0]])
_LAPLACIAN = np.array([[0, 0, -1, 0, 0], [0] * 5, [-1, 0, 4, 0, -1], [0] * 5, [0, 0, -1, 0, 0]]) / 4

# Takes some rows of a clean image, which rows they are, and normal draws to replace its own.
Sensor = Callable[[Floats, slice, Floats | None], Floats]


def draw_sensor(size: tuple[int, ...], shot: float, rng: np.random.Generator) -> Sensor:
    """Shot and read noise, after demosaicing, white balance, a colour matrix and a tone curve.

    `shot` is the variance of a sensor value of 1, and so rises with ISO. `size` is the image's.
    """
    gamma, toe, contrast = rng.uniform(2.0, 2.6), rng.uniform(0.03, 0.12), rng.random() < 0.5
    floor = toe**gamma
    develop = draw_development(rng)
    rows, columns = (np.arange(side) + rng.integers(2) for side in size)
    read = np.exp(2.18 * np.log(shot) + rng.normal(0.7, 0.7))
    field = rng.standard_normal(size, np.float32)
    # Some cameras cut the noise off at black, which lifts their shadows.
    cuts_at_black, sharing = rng.random() < 0.5, rng.uniform(0.3, 1)

    def noise_of(clean: Floats, strip: slice, draws: Floats | None) -> Floats:
        shown = with_channels(clean, 3).clip(0, 1)
        encoded = 0.5 - np.sin(np.arcsin(1 - 2 * shown) / 3) if contrast else shown
        linear = (encoded * (1 - toe) + toe) ** gamma - floor
        sensor = (linear @ np.linalg.inv(develop).T).clip(0)

        sites = BAYER[rows[strip, None] % 2, columns % 2][..., None] == np.arange(3)
        values = sensor[sites].reshape(clean.shape[:2])
        noise = (field[strip] if draws is None else draws) * np.sqrt(shot * values + read)
        noise = np.maximum(noise, -values) if cuts_at_black else noise

        linear = linear + _demosaic(noise.astype(np.float32), sites, sharing) @ develop.T
        encoded = (((linear.clip(0) + floor) ** (1 / gamma) - toe) / (1 - toe)).clip(0, 1)
        noisy = encoded**2 * (3 - 2 * encoded) if contrast else encoded
        return with_channels((noisy - shown).astype(np.float32), clean.shape[2])

    return noise_of


def draw_development(rng: np.random.Generator) -> Floats:
    """The matrix from a sensor's colours to linear RGB, with its white balance."""
    leaks = rng.uniform(0.2, 1.0) * np.array([[0, 0.7, 0.15], [0.25, 0, 0.3], [0.05, 0.65, 0]])
    leaks *= rng.uniform(0.5, 1.3, (3, 3))
    balance = rng.uniform((1.2, 1, 1.3), (2.4, 1, 2.8))
    return ((np.diag(1 + leaks.sum(1)) - leaks) * balance).astype(np.float32)


def tone_shift(sensor: Sensor, clean: Floats, rng: np.random.Generator) -> Floats:
    """The mean of the sensor's noise, which clipping and the tone curve move away from zero.

    It is estimated from two more shots with opposite draws, so its error is no part of the first.
    """
    draws = rng.standard_normal(clean.shape[:2], np.float32)
    return blur(np.mean([sensor(clean, slice(None), each) for each in (draws, -draws)], axis=0), 2)


def _demosaic(values: Floats, sites: Pixels, sharing: float) -> Floats:
    """From bilinear to colour-difference interpolation, which shares detail between colours."""
    green = convolve(values * sites[..., 1], _CROSS, mode="mirror")
    green += sharing / 2 * convolve(values, _LAPLACIAN, mode="mirror") * ~sites[..., 1]
    guide = sharing * green[..., None]
    planes: Floats = guide + convolve((values[..., None] - guide) * sites, _TENT, mode="mirror")
    planes[..., 1] = green
    return planes


def draw_smoothing(rng: np.random.Generator) -> Callable[[Floats, Floats], Floats]:
    """What in-camera noise reduction leaves: blotches of colour, and grain, most near edges."""
    softness, at_edges = rng.uniform(0.5, 1.2), rng.uniform(0, 0.4)
    coarse_grain, fine_grain = rng.uniform(0.3, 1), rng.uniform(0, 0.8) ** 2
    blotch_size = np.exp(rng.uniform(np.log(0.8), np.log(4)))
    blotches, speckles = rng.uniform(0.3, 1), rng.uniform(0, 0.5) ** 2

    def left_of(noise: Floats, clean: Floats) -> Floats:
        luma = with_channels(noise, 1)
        soft, chroma = blur(luma, softness), noise - luma
        slopes = np.abs((brightness := with_channels(clean, 1)) - blur(brightness, 1.5))
        edges = np.tanh(blur(slopes, 1.0) * 40) * at_edges
        grain = coarse_grain * soft + (fine_grain + edges) * (luma - soft)
        left: Floats = grain + blotches * blur(chroma, blotch_size)
        return (left + speckles * blur(chroma, 0.7)).astype(np.float32)

    return left_of


def blur(image: Floats, sigma: float) -> Floats:
    blurred: Floats = gaussian_filter(image, sigma, axes=(0, 1), truncate=3)
    return blurred


def through_jpeg(pixels: Pixels, quality: int, rng: np.random.Generator) -> Pixels:
    """8-bit RGB, with the blocks at any offset, as in a cropped photo, and any usual chroma."""
    top, left = rng.integers(16, size=2)
    file = io.BytesIO()
    Image.fromarray(np.pad(pixels, [(top, 0), (left, 0), (0, 0)], "edge")).save(
        file, "JPEG", quality=quality, subsampling=int(rng.integers(3))
    )
    return np.asarray(Image.open(file))[top:, left:]
