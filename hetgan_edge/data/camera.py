"""What a camera's sensor and processing do to noise. Images are (height, width, 1 or 3), 0 to 1.

A clean photo is taken back to sensor values, after Brooks et al. (2019), to find how much noise
each would have. Only that noise goes forward again, so the clean photo stays an exact target.
"""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter

from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float, with_channels

BAYER = np.array([[0, 1], [1, 2]])
_TENT = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None]
_CROSS = np.array([[0, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 0]])
_LAPLACIAN = np.array([[0, 0, -1, 0, 0], [0] * 5, [-1, 0, 4, 0, -1], [0] * 5, [0, 0, -1, 0, 0]]) / 4


def sensor_noise(clean: Floats, shot: float, rng: np.random.Generator) -> Floats:
    """Shot and read noise, after demosaicing, white balance, a colour matrix and a tone curve.

    `shot` is the variance of a sensor value of 1, and so rises with ISO.
    """
    gamma, toe, contrast = rng.uniform(2.0, 2.6), rng.uniform(0.03, 0.12), rng.random() < 0.5
    floor = toe**gamma
    shown = with_channels(clean, 3).clip(0, 1)
    encoded = 0.5 - np.sin(np.arcsin(1 - 2 * shown) / 3) if contrast else shown
    linear = (encoded * (1 - toe) + toe) ** gamma - floor

    leaks = rng.uniform(0.2, 1.0) * np.array([[0, 0.7, 0.15], [0.25, 0, 0.3], [0.05, 0.65, 0]])
    leaks *= rng.uniform(0.5, 1.3, (3, 3))
    balance = rng.uniform((1.2, 1, 1.3), (2.4, 1, 2.8))
    develop = ((np.diag(1 + leaks.sum(1)) - leaks) * balance).astype(np.float32)
    sensor = (linear @ np.linalg.inv(develop).T).clip(0)

    rows, columns = (np.arange(side) + rng.integers(2) for side in clean.shape[:2])
    sites = BAYER[rows[:, None] % 2, columns % 2][..., None] == np.arange(3)
    values = sensor[sites].reshape(clean.shape[:2])
    read = np.exp(2.18 * np.log(shot) + rng.normal(0.7, 0.7))
    noise = rng.standard_normal(values.shape, np.float32) * np.sqrt(shot * values + read)
    # Some cameras cut the noise off at black, which lifts their shadows.
    noise = np.maximum(noise, -values) if rng.random() < 0.5 else noise

    linear = linear + _demosaic(noise.astype(np.float32), sites, rng) @ develop.T
    encoded = (((linear.clip(0) + floor) ** (1 / gamma) - toe) / (1 - toe)).clip(0, 1)
    noisy = encoded**2 * (3 - 2 * encoded) if contrast else encoded
    return with_channels((noisy - shown).astype(np.float32), clean.shape[2])


def _demosaic(values: Floats, sites: Pixels, rng: np.random.Generator) -> Floats:
    """From bilinear to colour-difference interpolation, which shares detail between colours."""
    sharing = rng.uniform(0.3, 1)
    green = convolve(values * sites[..., 1], _CROSS, mode="mirror")
    green += sharing / 2 * convolve(values, _LAPLACIAN, mode="mirror") * ~sites[..., 1]
    guide = sharing * green[..., None]
    planes: Floats = guide + convolve((values[..., None] - guide) * sites, _TENT, mode="mirror")
    planes[..., 1] = green
    return planes


def smoothed(noise: Floats, clean: Floats, rng: np.random.Generator) -> Floats:
    """What in-camera noise reduction leaves: blotches of colour, and grain, most near edges."""
    luma = with_channels(noise, 1)
    soft = _blur(luma, rng.uniform(0.5, 1.2))
    slopes = np.abs((brightness := with_channels(clean, 1)) - _blur(brightness, 1.5))
    edges = np.tanh(_blur(slopes, 1.0) * 40) * rng.uniform(0, 0.4)
    grain = rng.uniform(0.3, 1) * soft + (rng.uniform(0, 0.8) ** 2 + edges) * (luma - soft)
    chroma, reach = noise - luma, np.exp(rng.uniform(np.log(0.8), np.log(4)))
    left: Floats = grain + rng.uniform(0.3, 1) * _blur(chroma, reach)
    return (left + rng.uniform(0, 0.5) ** 2 * _blur(chroma, 0.7)).astype(np.float32)


def _blur(image: Floats, sigma: float) -> Floats:
    blurred: Floats = gaussian_filter(image, sigma, axes=(0, 1), truncate=3)
    return blurred


def through_jpeg(image: Floats, quality: int, rng: np.random.Generator) -> Floats:
    """With the blocks at any offset, as in a cropped photo, and any usual chroma subsampling."""
    top, left = rng.integers(16, size=2)
    pixels = np.pad(
        from_float(with_channels(image, 3), np.uint8), [(top, 0), (left, 0), (0, 0)], "edge"
    )
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality, subsampling=int(rng.integers(3)))
    return to_float(with_channels(np.asarray(Image.open(file))[top:, left:], image.shape[2]))
