"""Trying a source's conventions on real photos, and folding in the one that it follows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hetgan_edge.cards import Convention
from hetgan_edge.data.arrays import Arrays, lacks_clean
from hetgan_edge.data.calibration import Calibration
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, Noise, as_stored, principal
from hetgan_edge.errors import InputError
from hetgan_edge.runtime.convention import find_convention
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.signature import Signature
from hetgan_edge.validation.protocols import open_images

if TYPE_CHECKING:
    from hetgan_edge.operations.source import Source

PATCHES = 12
PATCH_SIDE = 64
DARK_PATCHES = 4
DARK_EXPOSURE = 0.3


def try_conventions(
    denoiser: Denoiser, noise: Noise, samples: list[Sample] | None, **given: Any
) -> Convention:
    """On the calibration images, or else on the sample photos: generated images would not do,
    since red and blue are alike in them."""
    signature, rng = denoiser.engine.signature, np.random.default_rng(0)
    samples = _with_clean(samples)
    if signature.kind != "denoiser" or isinstance(samples[0], Arrays):
        examples = Calibration(samples, signature.channels, noise, signature=signature)
        patches = examples.patches(PATCHES, PATCH_SIDE // signature.scale, seed=0)
        return find_convention(denoiser, *patches, signature=signature, **given)
    photos = Calibration(samples, signature.channels, NO_NOISE)
    noisy, clean = photos.patches(PATCHES, PATCH_SIDE, seed=0)
    for index in range(PATCHES):
        if np.array_equal(noisy[index], as_stored(clean[index])):  # It is not one of a pair.
            clean[index] *= DARK_EXPOSURE if index < DARK_PATCHES else 1
            noisy[index] = as_stored(principal(noise).add(clean[index], rng))
    return find_convention(denoiser, noisy, clean, **given)


def with_convention(
    source: "Source", noise: Noise, samples: list[Sample] | None, notes: list[str], **given: Any
) -> "tuple[Source, Convention | None]":
    """`source` as a model of plain pixels, and the convention folded into it, if any.

    `given` holds what the user has said of it. A source that names its noise is one of ours.
    """
    from hetgan_edge.graph.wrap import wrap
    from hetgan_edge.operations.exporter import Exporter
    from hetgan_edge.operations.raw_trial import with_raw_habits
    from hetgan_edge.quant.settings import SETTINGS

    signature = source.graph.signature
    _refuse_misfits(signature, source.name, given)
    if signature.kind == "arrays" or (source.noise and not any(given.values())):
        return source, None
    denoiser = Exporter(source, noise)(SETTINGS["fp32"]).candidate("tflite").denoiser
    convention = try_conventions(denoiser, noise, samples, **given)
    plain = convention == Convention()
    if plain and not signature.deep:
        return source, None
    if not plain:
        notes.append(
            f"{source.name} {convention}. That is folded into the files, which take and give RGB "
            "images as usual. To overrule it, pass --range, --predicts, --bgr or --rgb to convert."
        )
    # Wrapping a plain RAW model too brings its residual to the very end, where it keeps its depth.
    source = replace(source, graph=wrap(source.graph, convention))
    if signature.deep:
        source = with_raw_habits(source, noise, samples, notes)
    return source, None if plain else convention


def _with_clean(samples: list[Sample] | None) -> list[Sample]:
    return samples if samples and not lacks_clean(samples[0]) else list(open_images(None).samples)


def _refuse_misfits(signature: Signature, name: str, given: dict[str, Any]) -> None:
    resized = signature.scale > 1 or signature.channels != signature.output_channels
    misfits = {
        "--range": given.get("value_range") not in (None, "0:1") and signature.kind == "arrays",
        "--predicts": given.get("predicts") not in (None, "image")
        and (resized or signature.kind == "arrays"),
        "--bgr": given.get("bgr") and signature.deep,
    }
    for flag, misfit in misfits.items():
        if misfit:
            raise InputError(f"{name}: maps {signature}, so {flag} does not apply")
