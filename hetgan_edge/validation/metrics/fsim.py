"""Feature similarity on luminance (Zhang, Zhang, Mou and Zhang, 2011)."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy import fft

from hetgan_edge.images.pixels import Pixels, pad_to
from hetgan_edge.validation.metrics.windows import correlate

SCALES = 4
ORIENTATIONS = 4
SHORTEST_WAVELENGTH = 6
CONGRUENCY_OFFSET = 0.85
GRADIENT_OFFSET = 160.0
SCHARR = np.array([[3, 0, -3], [10, 0, -10], [3, 0, -3]]) / 16
SMALLEST_SIDE = 8
# Phase congruency needs a whole spectrum, so a very long strip is analysed in pieces of this size.
MOST_PIXELS = 1 << 19

# For each orientation: the frequency responses at each scale, and the power of noise in all of
# them for each unit of it in the finest.
Bank = list[tuple[Pixels, float]]


def fsim_against(reference: Pixels) -> Callable[[Pixels], float]:
    """For a plane: similarity of phase congruency and gradient, weighted by the congruency."""
    first = _shrink(reference)
    axis, count = int(np.argmax(first.shape)), math.ceil(first.size / MOST_PIXELS)
    pieces = np.array_split(first, count, axis)
    banks = {shape: _log_gabor_bank(*shape) for shape in {piece.shape for piece in pieces}}

    def features(plane: Pixels) -> Iterator[tuple[Pixels, Pixels]]:
        for piece in np.array_split(plane, count, axis):
            yield _phase_congruency(piece, banks[piece.shape]), _gradient(piece)

    originals = list(features(first))

    def fsim(image: Pixels) -> float:
        weighted, weight, plain = 0.0, 0.0, 0.0
        for (congruency, gradient), other in zip(originals, features(_shrink(image)), strict=True):
            similarity = _similarity(congruency, other[0], CONGRUENCY_OFFSET)
            similarity *= _similarity(gradient, other[1], GRADIENT_OFFSET)
            weights = np.maximum(congruency, other[0])
            weighted += (similarity * weights).sum()
            weight += weights.sum()
            plain += similarity.mean() / count
        # Featureless images have no congruency to weight by.
        return float(weighted / weight if weight else plain)

    return fsim


def _similarity(first: Pixels, second: Pixels, offset: float) -> Pixels:
    ratio: Pixels = (2 * first * second + offset) / (first**2 + second**2 + offset)
    return ratio


def _shrink(plane: Pixels) -> Pixels:
    """Average down to about 256 pixels, the viewing scale that the metric assumes."""
    plane = pad_to(plane, SMALLEST_SIDE, SMALLEST_SIDE)
    factor = max(1, math.floor(min(plane.shape) / 256 + 0.5))
    if factor == 1:
        return plane
    # Each mean is centred on every `factor`th pixel, with zeros beyond the edges.
    before = (factor - 1) // 2
    for _ in range(2):
        tops = range(-before, len(plane) - before, factor)
        plane = np.stack([plane[max(t, 0) : t + factor].sum(0, np.float64) for t in tops], 1)
    return plane / factor**2


def _gradient(plane: Pixels) -> Pixels:
    across, down = (correlate(np.pad(plane, 1), kernel) for kernel in (SCHARR, SCHARR.T))
    magnitude: Pixels = np.hypot(across, down)
    return magnitude


@lru_cache(2)
def _log_gabor_bank(height: int, width: int) -> Bank:
    y, x = (fft.fftfreq(n) * n / (n - n % 2) for n in (height, width))
    radius, angle = np.hypot(x, y[:, None]), np.arctan2(-y[:, None], x)
    low_pass = 1 / (1 + (radius / 0.45) ** 30)
    radius[0, 0] = 1
    wavelengths = SHORTEST_WAVELENGTH * 2.0 ** np.arange(SCALES)[:, None, None]
    radial = np.exp(-(np.log(radius * wavelengths) ** 2) / (2 * math.log(0.55) ** 2)) * low_pass
    radial[:, 0, 0] = 0
    step = math.pi / ORIENTATIONS
    turn = (angle - step * np.arange(ORIENTATIONS)[:, None, None] + math.pi) % math.tau - math.pi
    bank = []
    for angular in np.exp(-(turn**2) / (2 * (step / 1.2) ** 2)):
        filters = angular * radial
        energy = filters[0].size * np.square(fft.ifft2(filters.sum(0)).real).sum()
        bank.append((filters.astype(np.float32), float(energy / np.square(filters[0]).sum())))
    return bank


def _phase_congruency(plane: Pixels, bank: Bank) -> Pixels:
    """Kovesi's measure, less the energy that noise would give."""
    # No filter passes the mean, which would only add rounding errors.
    spectrum = fft.fft2((plane - plane.mean(dtype=np.float64)).astype(np.float32))
    energy, amplitude = np.zeros(plane.shape), np.zeros(plane.shape)
    for filters, noise_gain in bank:
        responses = fft.ifft2(spectrum * filters)
        total, amplitudes = responses.sum(0), np.abs(responses)
        aligned = responses * (total / (np.abs(total) + 1e-4)).conj()
        # The finest scale is mostly noise, whose amplitude follows a Rayleigh distribution.
        rayleigh = math.sqrt(np.median(amplitudes[0] ** 2) / math.log(2) * noise_gain)
        threshold = rayleigh * (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7
        energy += np.maximum((aligned.real - np.abs(aligned.imag)).sum(0) - threshold, 0)
        amplitude += amplitudes.sum(0)
    congruency: Pixels = energy / np.maximum(amplitude, 1e-4)
    return congruency
