"""What the trial measures once it has a reading: the noise, and what the data and planes are."""

from collections.abc import Sequence

import numpy as np

from hetgan_edge.data.arrays import Arrays, lacks_clean
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import LIGHTEST_SIGMA, GaussianNoise, SensorNoise
from hetgan_edge.images.pixels import Floats
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.signature import Signature
from hetgan_edge.tasks.comparison import CLEARLY_BETTER, Comparison
from hetgan_edge.tasks.readings import patch_psnr
from hetgan_edge.tasks.sweep import LITTLE_UP_TO, sigmas_that_suit

# A model for one sigma does nearly as well over a range of up to this ratio.
ONE_SIGMA = 2.5
# Two stops apart: about ISO 400 to 25600 on a phone.
SHOTS = (0.00025, 0.001, 0.004, 0.016)
HELPS = CLEARLY_BETTER / 2
BLOCK = 8


def gaussian_range(photos: Comparison, reading: Preprocessing) -> GaussianNoise:
    """The sigma that the model is for, or the range over which it is good and helps on photos."""
    best, *_ = suited = sigmas_that_suit(photos.model, reading)
    if max(suited) <= ONE_SIGMA * min(suited):
        return GaussianNoise(sigma=best)
    usual = [sigma for sigma in suited if sigma <= LITTLE_UP_TO]
    helps = [s for s in usual if photos.with_noise(GaussianNoise(sigma=s)).gain(reading) >= HELPS]
    return _spanning(helps or usual[:1] or [best])


def sensor_range(photos: Comparison, reading: Preprocessing) -> tuple[SensorNoise, float]:
    """The range over which the model helps, or else the noise that it harms least; and its gain."""
    gains = {s: photos.with_noise(SensorNoise(shot=(s, s))).gain(reading) for s in SHOTS}
    best = max(gains.values())
    useful = [shot for shot in SHOTS if not gains[shot] < min(best, HELPS)]
    return SensorNoise(shot=(useful[0], useful[-1])), best


def own_noise(data: Comparison, reading: Preprocessing) -> GaussianNoise:
    """As strong as that of the user's pairs or, with no references, as what the model removes."""
    given, clean = data.examples
    if lacks_clean(data.samples[0]):
        clean = data.model.results(given, [reading])[reading]
    sigmas = np.quantile(255 * (data.baselines - clean).std((1, 2, 3)), (0.1, 0.5, 0.9))
    low, middle, high = np.rint(sigmas).clip(1, 255).tolist()
    return _spanning([middle] if high < 1.5 * low else [low, high])


def _spanning(sigmas: list[float]) -> GaussianNoise:
    low, high = min(sigmas), max(sigmas)
    return GaussianNoise(sigma=low if low == high else (low, high))


def differ_by_noise(pairs: Comparison) -> bool:
    """Whether the inputs are rougher than their targets, with the same light and colour."""
    given, clean = pairs.baselines, pairs.examples[1]
    rough = [np.square(np.diff(images, axis=2)).mean() for images in (given, clean)]
    return bool(
        rough[0] > rough[1] and _blocks(given - clean) < np.square(given - clean).mean() / 2
    )


def _blocks(images: Floats) -> float:
    """The power that is left in the means of small blocks."""
    count, side = len(images), images.shape[1] // BLOCK
    whole = images[:, : side * BLOCK, : side * BLOCK]
    return float(np.square(whole.reshape(count, side, BLOCK, side, BLOCK, -1).mean((2, 4))).mean())


def follows_its_level(photos: Comparison, reading: Preprocessing) -> bool:
    """Whether the extra plane acts as a noise level, where a mask or a depth would not.

    Under heavy noise it must help to be told the truth rather than 0, and not help to be told 1.
    Under light noise, the truth must beat the heavy level.
    """

    def scores(sigma: float, *told: float) -> list[float]:
        given, clean = photos.with_noise(GaussianNoise(sigma=sigma)).examples
        planes = (np.full_like(given[..., -1:], level / 255) for level in (sigma, *told))
        inputs = (np.concatenate([given[..., :-1], plane], 3) for plane in planes)
        results = (photos.model.results(each, [reading])[reading] for each in inputs)
        return [float(patch_psnr(images, clean).mean()) for images in results]

    heavy, nothing, everything = scores(LITTLE_UP_TO, 0, 255)
    light, overstated = scores(LIGHTEST_SIGMA, LITTLE_UP_TO)
    leads = heavy - nothing, light - overstated
    return min(leads) > CLEARLY_BETTER and everything - heavy < CLEARLY_BETTER


def first_inputs(samples: Sequence[Sample], signature: Signature) -> list[Floats]:
    """From the first few of the user's `.npz` files, whatever range they have."""
    arrays = [sample for sample in samples[:4] if isinstance(sample, Arrays)]
    deep = signature.stored_as(deep=True)
    return [given for sample in arrays for given, _ in sample.examples(deep)]


def are_eight_bit(inputs: list[Floats]) -> bool:
    return all(np.abs(255 * each - np.rint(255 * each.clip(0, 1))).max() < 1e-3 for each in inputs)
