"""Visual information fidelity in the wavelet domain (Sheikh and Bovik, 2006)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.validation.metrics.pyramid import ORIENTATIONS, band, low_passes
from hetgan_edge.validation.metrics.windows import TILE_SIDE, Tile, scaled, smooth, tiles

LEVELS = 4
BLOCK = 3
NEURAL_NOISE = 0.4
TOLERANCE = 1e-10
# Up to this size, a reference that is reused keeps its bands.
MOST_KEPT_PIXELS = 1 << 20

# The coarsest band must keep one block after its border is dropped.
SMALLEST_SIDE = 3 * BLOCK << (LEVELS - 1)

# A tile of a band, and its mean and variance round each block.
Moments = tuple[Pixels, Pixels, Pixels]


@dataclass(frozen=True, eq=False)
class _Source:
    """A tile of one of the reference's bands, as a Gaussian scale mixture."""

    level: int
    kernel: Pixels
    tile: Tile
    multipliers: Pixels  # one for each block
    eigenvalues: Pixels  # of the whole band's covariance

    def information(self, gain: Pixels | float, noise: Pixels | float) -> float:
        """What a viewer gets of it through a channel with this gain and noise variance."""
        ratio = self.multipliers * (gain**2 / (noise + np.float64(NEURAL_NOISE)))
        return float(np.log1p(self.eigenvalues[:, None, None] * ratio).sum())


def vif_against(reference: Pixels, reused: bool = False) -> Callable[[Pixels], float]:
    """For a plane: the share of the reference's information that survives in it."""
    originals = _pyramid(reference)
    sources = [
        source
        for level, original in enumerate(originals)
        for kernel in ORIENTATIONS
        for source in _sources(original, level, kernel)
    ]
    total = sum(source.information(1.0, 0.0) for source in sources)
    moments = partial(_moments, pyramid=originals)
    own = cache(moments) if reused and reference.size <= MOST_KEPT_PIXELS else moments

    def vif(image: Pixels) -> float:
        distorted = _pyramid(image)
        kept = sum(s.information(*_channel(s, own(s), _moments(s, distorted))) for s in sources)
        # A flat reference has no information to lose.
        return kept / total if total > 1e-6 else 1.0

    return vif


def _pyramid(plane: Pixels) -> list[Pixels]:
    return low_passes(pad_to(plane, SMALLEST_SIDE, SMALLEST_SIDE), LEVELS)


def _window(level: int) -> int:
    return (1 << (LEVELS - level)) + 1


def _sources(original: Pixels, level: int, kernel: Pixels) -> Iterator[_Source]:
    """The band's whole blocks, less those whose window would cross its edge."""
    rows, columns = (side // BLOCK for side in original.shape)
    covariance = _covariance(original, kernel, rows * BLOCK, columns * BLOCK)
    inverse = np.linalg.pinv(covariance, 1e-12, hermitian=True)
    eigenvalues = np.linalg.eigvalsh(covariance)
    border = -(-(_window(level) // 2) // BLOCK)
    for tile in tiles((rows, columns), border, TILE_SIDE // BLOCK):
        patch = band(original, kernel, scaled(tile, BLOCK), 0)
        blocks = _neighbourhoods(patch, BLOCK)
        energy = np.maximum((inverse @ blocks * blocks).sum(0), 0) / BLOCK**2
        multipliers = energy.reshape(len(patch) // BLOCK, -1).astype(np.float32)
        yield _Source(level, kernel, tile, multipliers, eigenvalues[eigenvalues > TOLERANCE])


def _covariance(original: Pixels, kernel: Pixels, height: int, width: int) -> Pixels:
    """Of the band's neighbourhoods, at every place where one fits."""
    sums, products, count = np.zeros(BLOCK**2), np.zeros((BLOCK**2, BLOCK**2)), 0
    for tile in tiles((height, width), BLOCK // 2):
        values = _neighbourhoods(band(original, kernel, tile, BLOCK // 2), 1)
        sums += values.sum(1)
        products += values @ values.T
        count += values.shape[1]
    return products / count - np.outer(sums, sums) / count**2


def _neighbourhoods(patch: Pixels, step: int) -> Pixels:
    """(BLOCK * BLOCK, places)."""
    windows = sliding_window_view(patch, (BLOCK, BLOCK))[::step, ::step]
    return windows.transpose(2, 3, 0, 1).reshape(BLOCK**2, -1)


def _local_mean(values: Pixels, level: int) -> Pixels:
    return smooth(values, np.full(_window(level), 1 / _window(level)), BLOCK)


def _moments(source: _Source, pyramid: list[Pixels]) -> Moments:
    reach = _window(source.level) // 2 - BLOCK // 2
    values = band(pyramid[source.level], source.kernel, scaled(source.tile, BLOCK), reach)
    mean = _local_mean(values, source.level)
    return values, mean, _local_mean(values * values, source.level) - mean**2


def _channel(source: _Source, original: Moments, distorted: Moments) -> tuple[Pixels, Pixels]:
    """For each block, the gain and the noise variance that best explain the distortion."""
    (x, mean_x, variance_x), (y, mean_y, variance_y) = original, distorted
    covariance = _local_mean(x * y, source.level) - mean_x * mean_y
    related = (variance_x > TOLERANCE) & (variance_y > TOLERANCE) & (covariance > 0)
    gain = np.where(related, covariance / np.maximum(variance_x, TOLERANCE), 0)
    return gain, np.maximum(variance_y - gain * covariance, TOLERANCE)
