"""Trying a denoiser under every reading, at every level of noise, on made-up scenes.

A model for -1 to 1 looks much like one for 0 to 1 and twice the noise. So each scene's contrast
grows with its noise, which makes the gains at different levels comparable, and each reading is
judged at the level that suits it best. What tells readings apart is then how the model does near
black and white. This needs no photos, so it runs on a board too.
"""

from dataclasses import dataclass

import numpy as np

from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.images.pixels import Floats, Pixels
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.tasks.readings import (
    PATCHES_A_ROW,
    RARE_RANGE,
    Model,
    Stated,
    in_other_colours,
    readings,
)

SIGMAS = 25 * 2 ** (np.arange(-4, 5) / 2)
FINE_SIGMAS = np.array([5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 75])
PATCH_SIDE, MARGIN = 20, 3

# In dB over the noisy input. Trained models gain 8 to 14 at their own level of noise. Less is asked
# of the plainest reading, which changes nothing, up to a sigma at which any dimming would gain.
DENOISES, DENOISES_A_LITTLE, LITTLE_UP_TO = 3.0, 1.0, 50
# In dB, over all scenes, on any one, and on the darkest: a smaller lead may be chance.
CLEAR_LEAD, CLEAR_LEAD_ON_ONE, LEAD_AT_BLACK = 1.5, 2.5, 0.6
# A model's range of noise is where it gains within this many dB of its most.
IN_RANGE = 2.0
# How far a range is moved, as a share of itself, to see whether the model works beyond it.
BEYOND = 0.8

# For each sigma and each scene, in dB.
Gains = dict[Preprocessing, Floats]


@dataclass(frozen=True)
class Swept:
    """The plainest `reading` that fits, if any does.

    A `rival` fits as well, but for other noise. With `camera`, only a camera's grain is removed.
    """

    reading: Preprocessing | None
    rival: Preprocessing | None = None
    camera: bool = False


def sweep(model: Model, stated: Stated, known: GaussianNoise | None) -> Swept:
    """If the model's noise is `known`, it decides between readings that fit alike."""
    tried = readings(model.signature, stated)
    for camera in False, True:
        gains = _matched(model, tried, camera)
        if fitting := _fitting(model, gains, tried[0]):
            gains = {each: gains[each] for each in fitting}
        best = max(overall(each).max() for each in gains.values())
        # Many models bear YCbCr, so that it fits is no evidence. It has to be clearly better.
        coloured = in_other_colours((fitting or tried)[0], model.signature, stated, "ycbcr")
        for other, gain in _matched(model, coloured, camera).items():
            if overall(gain).max() > max(best + CLEAR_LEAD, DENOISES):
                return Swept(other, camera=camera)
        if fitting:
            reading, rival = _decided(model, gains, known, camera)
            # To state a range is to settle a doubt between it and a normalisation.
            return Swept(
                reading, None if "range" in stated and rival and rival.mean else rival, camera
            )
    return Swept(None)


def sigmas_that_suit(model: Model, reading: Preprocessing) -> list[float]:
    """The levels of noise at which the model does about its best, with the very best first."""
    curve = overall(_gains(model, [reading], FINE_SIGMAS)[reading][:, 1:-1])
    order = np.argsort(-curve, kind="stable")
    return [float(FINE_SIGMAS[i]) for i in order if curve[i] >= curve.max() - IN_RANGE]


def overall(gains: Floats) -> Floats:
    """The gain over all scenes, in which one that the model fails on weighs most."""
    return -10 * np.log10(np.mean(10 ** (-gains / 10), -1))


def _at_best(gains: Floats) -> Floats:
    """Each scene's gain at about the level of noise that suits the model best."""
    best = overall(gains).argmax()
    return gains[max(best - 1, 0) : best + 2].max(0)


def _fitting(model: Model, gains: Gains, plainest: Preprocessing) -> list[Preprocessing]:
    """The readings that denoise, and that no other clearly beats."""
    a_little = overall(gains[plainest])[SIGMAS <= LITTLE_UP_TO].max() >= DENOISES_A_LITTLE
    peaks = {
        each: _at_best(gain)
        for each, gain in gains.items()
        if (each == plainest and a_little)
        or (overall(gain).max() >= DENOISES and model.keeps_contrast(each))
    }

    def beats(one: Floats, other: Floats) -> bool:
        lead = one - other
        on_one = lead.max() > CLEAR_LEAD_ON_ONE - min(lead.min(), 0) and lead.mean() > 0
        return bool(on_one or overall(one) - overall(other) > CLEAR_LEAD)

    return [each for each in peaks if not any(beats(x, peaks[each]) for x in peaks.values())]


def _decided(
    model: Model, gains: Gains, known: GaussianNoise | None, camera: bool
) -> tuple[Preprocessing, Preprocessing | None]:
    """One of the readings that fit, and its rival if nothing tells the two apart."""
    plainest, *others = gains
    if known and others:
        at_known = _gains(model, list(gains), np.ravel(known.sigma).clip(1), camera)
        scores = {each: overall(gain).mean() for each, gain in at_known.items()}
        return next(x for x in scores if scores[x] > max(scores.values()) - CLEAR_LEAD), None

    def matters(other: Preprocessing) -> bool:
        """Whether, on the noise that it would be for, the plainest reading does worse."""
        curve = overall(gains[other])
        lead = (curve - overall(gains[plainest]))[curve > curve.max() - CLEAR_LEAD]
        return bool(lead.max() > CLEAR_LEAD)

    if not (rivals := list(filter(matters, others))):
        return plainest, None
    bounded = [x for x in (plainest, *rivals) if _ends_there(model, x, gains[x], camera)]
    if len(bounded) == 1:
        return bounded[0], None
    # A model is at home at the black that it was trained with, and a little worse beyond it.
    leads = {each: _at_best(gains[plainest])[0] - _at_best(gains[each])[0] for each in rivals}
    rivals = [x for x in rivals if leads[x] < (0 if x.range == RARE_RANGE else LEAD_AT_BLACK)]
    return plainest, next(iter(rivals), None)


def _ends_there(model: Model, reading: Preprocessing, gain: Floats, camera: bool) -> bool:
    """Whether the model stops working both below this reading's black and above its white."""
    sigma = SIGMAS[[overall(gain).argmax()]] * _nudge(reading.gain)
    tried = [reading, reading.moved(-BEYOND), reading.moved(BEYOND)]
    inside, *outside = (overall(x[0, 1:-1]) for x in _gains(model, tried, sigma, camera).values())
    return bool(inside - max(outside) > 2 * CLEAR_LEAD)


def _matched(model: Model, tried: list[Preprocessing], camera: bool) -> Gains:
    gains: Gains = {}
    for units in dict.fromkeys(each.gain for each in tried):
        alike = [each for each in tried if each.gain == units]
        gains |= _gains(model, alike, SIGMAS * _nudge(units), camera)
    return {each: gains[each] for each in tried}


def _nudge(units: float) -> float:
    """What brings `SIGMAS` onto the same levels in the model's own units, under any reading."""
    return float(2 ** (round(2 * np.log2(units)) / 2) / units)


def _gains(model: Model, tried: list[Preprocessing], sigmas: Pixels, camera: bool = False) -> Gains:
    noisy, clean = _scenes(sigmas / 255, model.signature.channels, camera)

    def errors(images: Floats) -> Floats:
        """Away from the edges, where padding with zeros costs a simple filter."""
        squares = np.square(images - clean)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
        return squares.reshape(len(sigmas), PATCHES_A_ROW, -1).mean(2)

    return {
        reading: -10 * np.log10((errors(images) / errors(noisy)).clip(1e-3, 2))
        for reading, images in model.results(noisy, tried).items()
    }


def _scenes(sigmas: Pixels, channels: int, camera: bool) -> tuple[Floats, Floats]:
    """Noisy and clean: for each sigma, patches from black to white with an edge and stripes."""
    rng = np.random.default_rng(0)
    down, across = np.mgrid[:PATCH_SIDE, :PATCH_SIDE, :1][:2] - PATCH_SIDE / 2
    shapes = []
    for angle in np.linspace(0.3, 5.6, PATCHES_A_ROW):
        along = across * np.cos(angle) + down * np.sin(angle)
        stripes = np.sin(0.9 * (down * np.cos(angle) - across * np.sin(angle))) * (along > 0)
        shapes.append(0.7 * np.tanh(2 * along) + 0.35 * stripes + rng.uniform(-0.4, 0.4, channels))
    noise = rng.standard_normal(np.shape(shapes))
    if camera:  # Demosaicing spreads each value over its neighbours.
        for axis in 1, 2:
            noise = (noise + np.roll(noise, 1, axis)) / np.sqrt(2)
    # Only the darkest and the brightest patch clip their noise, at any sigma.
    margins = np.minimum(3 * sigmas, 0.5)
    levels = np.vstack([0.3 * sigmas, np.linspace(margins, 1 - margins, 4), 1 - 0.3 * sigmas]).T
    scale = sigmas.reshape(-1, 1, 1, 1, 1)
    clean = (levels[..., None, None, None] + scale * np.array(shapes)).clip(0, 1)
    noisy, clean = (
        images.reshape(-1, PATCH_SIDE, PATCH_SIDE, channels).astype(np.float32)
        for images in ((clean + scale * noise).clip(0, 1), clean)
    )
    return noisy, clean
