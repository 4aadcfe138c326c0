"""Finding out, by trying, what a model expects of its input and what its output means."""

from collections.abc import Callable
from itertools import product
from typing import get_args

import numpy as np

from hetgan_edge.cards import Convention, Prediction, Range
from hetgan_edge.data.examples import baseline
from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Floats
from hetgan_edge.signature import Signature

# In dB, on three patches in four. A model for twice the noise looks like one for -1 to 1 on bright
# patches only, so a mean would mistake it.
CLEARLY_BETTER = 1.0
# Swapping red and blue costs far less, and some RGB models gain a tenth of a dB from it.
CLEARLY_BETTER_SWAPPED = 0.2

PATCHES_A_ROW = 4


def find_convention(
    run: Callable[[Floats], Floats],
    noisy: Floats,
    clean: Floats,
    *,
    value_range: Range | None = None,
    predicts: Prediction | None = None,
    bgr: bool | None = None,
    signature: Signature | None = None,
) -> Convention:
    """The plainest convention that no other clearly beats, among those that fit what is given.

    `run` is the model, on one (height, width, channels) image. `noisy` and `clean` are patches,
    (count, side, side, channels), in whole rows of four. `signature` is needed for any model but a
    plain denoiser.
    """
    signature = signature or Signature.of(noisy.shape[3])
    enlarges = signature.scale > 1 or signature.channels != signature.output_channels
    ranges = get_args(Range) if value_range is None else [value_range]
    predictions = [predicts or "image"] if predicts or enlarges else get_args(Prediction)
    orders = (False, True)[: 1 + (signature.channels == 3)] if bgr is None else [bgr]
    unaided = np.stack([baseline(signature, patch) for patch in noisy])
    # A working upscaler need not beat its baseline.
    least_psnr = patch_psnr(unaided, clean) + (-CLEARLY_BETTER if enlarges else CLEARLY_BETTER / 2)
    best, best_psnr = None, None
    for swapped, span in product(orders, ranges):
        fed = Convention(range=span, bgr=swapped)
        pixels, level = np.split(noisy, [signature.channels], 3)
        pixels = (pixels[..., ::-1] if swapped else pixels) * fed.scale + fed.shift
        given = np.concatenate([pixels, level * fed.scale], 3)
        output = _run_as_mosaic(run, given, clean.shape)
        image = (unaided[..., ::-1] if swapped else unaided) * fed.scale + fed.shift
        for prediction in predictions:
            convention = fed.model_copy(update={"predicts": prediction})
            kept, sign = convention.weights
            denoised = (kept * image + sign * output - fed.shift) / fed.scale
            psnr = patch_psnr(denoised[..., ::-1] if swapped else denoised, clean)
            only_swapped = best == convention.model_copy(update={"bgr": False})
            margin = CLEARLY_BETTER_SWAPPED if only_swapped else CLEARLY_BETTER
            if best_psnr is None or (
                np.quantile(psnr - best_psnr, 0.25) > margin and np.median(psnr - least_psnr) > 0
            ):
                best, best_psnr = convention, psnr
    assert best
    return best


def _run_as_mosaic(
    run: Callable[[Floats], Floats], patches: Floats, shape: tuple[int, ...]
) -> Floats:
    """One image of all the patches takes one run, however large a static file's tile is."""
    _, side, _, channels = patches.shape
    rows = patches.reshape(-1, PATCHES_A_ROW, side, side, channels).swapaxes(1, 2)
    try:
        output = run(np.ascontiguousarray(rows).reshape(-1, PATCHES_A_ROW * side, channels))
    except InputError:  # Pixels out of a model's range can overflow it.
        return np.full(shape, np.inf, np.float32)
    return output.reshape(-1, shape[1], PATCHES_A_ROW, *shape[2:]).swapaxes(1, 2).reshape(shape)


def patch_psnr(patches: Floats, clean: Floats) -> Floats:
    errors = np.square(patches.clip(0, 1) - clean).mean((1, 2, 3))
    psnr: Floats = -10 * np.log10(errors + 1e-10)
    return psnr
