"""Visual information fidelity in the wavelet domain (Sheikh and Bovik, 2006)."""

from collections.abc import Callable, Iterator

import numpy as np
from pyrtools import corrDn, steerable_filters
from scipy.ndimage import uniform_filter

from hetgan_edge.images.pixels import Pixels, pad_to

LEVELS = 4
BLOCK = 3
NEURAL_NOISE = 0.4
TOLERANCE = 1e-10

# The coarsest band must keep one block after its border is dropped.
SMALLEST_SIDE = 3 * BLOCK << (LEVELS - 1)


def vif_against(reference: Pixels) -> Callable[[Pixels], float]:
    """For a plane: the share of the reference's information that survives in it."""
    bands = []
    for window, original in _subbands(reference):
        multiplier, eigenvalues = _source(original)
        border = -(-(window // 2) // BLOCK)
        inner = np.s_[border:-border, border:-border, None]
        bands.append((original, inner, multiplier[inner] * eigenvalues))
    total = sum(np.log1p(signal / NEURAL_NOISE).sum() for *_, signal in bands)

    def vif(image: Pixels) -> float:
        kept = 0.0
        for (original, inner, signal), (window, distorted) in zip(
            bands, _subbands(image), strict=True
        ):
            gain, noise = _channel(original, distorted, window)
            kept += np.log1p(gain[inner] ** 2 * signal / (noise[inner] + NEURAL_NOISE)).sum()
        # A flat reference has no information to lose.
        return float(kept / total) if total > 1e-6 else 1.0

    return vif


def _subbands(plane: Pixels) -> Iterator[tuple[int, Pixels]]:
    """The steerable pyramid's horizontal and vertical bands, each with its window's side."""
    filters = steerable_filters("sp5_filters")
    low = corrDn(pad_to(plane, SMALLEST_SIDE, SMALLEST_SIDE).astype(np.float64), filters["lo0filt"])
    for level in range(LEVELS):
        for orientation in (0, 3):
            band = corrDn(low, filters["bfilts"][:, orientation].reshape(7, 7).T)
            height, width = (side // BLOCK * BLOCK for side in band.shape)
            yield 2 ** (LEVELS - level) + 1, band[:height, :width]
        low = corrDn(low, filters["lofilt"], step=(2, 2))


def _channel(original: Pixels, distorted: Pixels, window: int) -> tuple[Pixels, Pixels]:
    """For each block, the gain and the noise variance that best explain the distortion."""
    mean_x, mean_y, xx, yy, xy = (
        uniform_filter(moment, window, mode="mirror")[1::BLOCK, 1::BLOCK]
        for moment in (original, distorted, original**2, distorted**2, original * distorted)
    )
    variance_x, variance_y, covariance = xx - mean_x**2, yy - mean_y**2, xy - mean_x * mean_y
    related = (variance_x > TOLERANCE) & (variance_y > TOLERANCE) & (covariance > 0)
    gain = np.where(related, covariance / np.maximum(variance_x, TOLERANCE), 0)
    return gain, np.maximum(variance_y - gain * covariance, TOLERANCE)


def _source(band: Pixels) -> tuple[Pixels, Pixels]:
    """The Gaussian scale mixture: each block's multiplier, and the covariance's eigenvalues."""
    windows = np.lib.stride_tricks.sliding_window_view(band, (BLOCK, BLOCK))
    covariance = np.cov(windows.reshape(-1, BLOCK**2), rowvar=False, bias=True)
    blocks = windows[::BLOCK, ::BLOCK].reshape(len(band) // BLOCK, -1, BLOCK**2)
    energy = (blocks @ np.linalg.pinv(covariance, 1e-12, hermitian=True) * blocks).sum(2)
    eigenvalues = np.linalg.eigvalsh(covariance)
    return np.maximum(energy, 0) / BLOCK**2, np.where(eigenvalues > TOLERANCE, eigenvalues, 0)
