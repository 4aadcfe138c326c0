"""Readying a model of any signature for photos, or refusing it."""

import warnings
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from hetgan_edge.cards import FileCard
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.defaults import DEFAULT_MODEL, RAW_MODEL
from hetgan_edge.errors import InputError
from hetgan_edge.photos.strength import Strength
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.runtime.denoiser import Denoiser, load_denoiser
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.signature import TaskName
from hetgan_edge.tasks.readings import Model
from hetgan_edge.tasks.sweep import PATCH_SIDE, sweep

# A file that is used for many photos is tried once.
_TRIED = WeakKeyDictionary[Engine, TaskName]()


class Models:
    """The model that was asked for takes what it can. A bundled one takes the other kind of DNG."""

    def __init__(
        self, asked: Denoiser, strength: Strength, sigma: float | None, threads: int | None
    ) -> None:
        self.asked, self.threads = _with_card(asked, sigma, threads), threads
        self._options = strength, sigma, threads
        self.is_raw = bool((card := self.asked.engine.card) and _is_for_raw(card))

    @cached_property
    def photo(self) -> Denoiser:
        return for_photos(self.asked, *self._options)

    @cached_property
    def mosaic(self) -> Denoiser:
        signature = self.asked.engine.signature
        if self._options[1] is not None and not signature.inputs[1:]:
            raise InputError(f"{self.asked.name}: takes no noise level; leave --sigma out")
        if not self.is_raw:
            return load_denoiser(RAW_MODEL, self.threads)
        if signature.stacked != (4, 4, 1):
            raise InputError(f"{self.asked.name}: maps {signature}, not a mosaic to a mosaic")
        return self.asked

    @cached_property
    def linear(self) -> Denoiser:
        if self.is_raw:
            return for_photos(load_denoiser(DEFAULT_MODEL, self.threads), Strength(), None, None)
        if self.photo.task != "denoise":
            raise InputError(f"{self.asked.name}: is no denoiser, so its result would be no DNG")
        return self.photo


def _is_for_raw(card: FileCard) -> bool:
    """Before cards had a task, every model of four channels was."""
    return card.task == "raw" or (card.task is None and card.channels == 4)


def _with_card(denoiser: Denoiser, sigma: float | None, threads: int | None) -> Denoiser:
    """Another tool's file of any kind but a plain denoiser is exported first, as a module is."""
    if denoiser.engine.card or denoiser.engine.signature.is_plain:
        return denoiser
    from hetgan_edge.export.exporter import in_float

    return replace(in_float(denoiser.name, threads, sigma is not None), name=denoiser.name)


def for_photos(
    denoiser: Denoiser, strength: Strength, sigma: float | None, threads: int | None
) -> Denoiser:
    denoiser = _with_card(denoiser, sigma, threads)
    signature, task = denoiser.engine.signature, _task_of(denoiser)
    if signature.deep or signature.channels == 2 or task == "raw":
        raise InputError(f"{denoiser.name}: maps {signature}, not a photo to a photo")
    if (signature.scale > 1 or signature.channels == 4) and strength != Strength(1, 1):
        raise InputError(f"{denoiser.name}: maps {signature}, so it has no strength to set")
    if signature.inputs[1:]:
        _check_level(denoiser, sigma)
    elif sigma is not None:
        raise InputError(f"{denoiser.name}: takes no noise level; leave --sigma out")
    return replace(denoiser, sigma=sigma, task=task)


def _task_of(denoiser: Denoiser) -> TaskName:
    """A card says. Only a file that `convert` has never tried is tried here."""
    engine = denoiser.engine
    if card := engine.card:
        if card.task or card.signature or engine.input.pixel_mask is not None:
            return card.task or ("denoise" if engine.signature.scale == 1 else "upscale")
    if engine not in _TRIED:
        _TRIED[engine] = _tried(denoiser)
    return _TRIED[engine]


def _tried(denoiser: Denoiser) -> TaskName:
    """Refuse a file that would ruin a photo by reading or giving its pixels in another way."""
    model = Model.of(denoiser)
    if (model.largest_side or PATCH_SIDE) < PATCH_SIDE:
        return "denoise"
    swept, advice = sweep(model, {}, None), "on its float source, and use the result"
    if swept.reading not in (None, PLAIN):
        assert swept.reading
        raise InputError(
            f"{denoiser.name}: {swept.reading}, so it would not denoise a photo as it is; run "
            f"`hetgan-edge convert {swept.reading.flags}` {advice}"
        )
    if swept.rival:
        warnings.warn(
            f"{denoiser.name}: is run as a model for 0 to 1, but works as well as one that "
            f"{swept.rival}; if it is that, run `hetgan-edge convert {swept.rival.flags}` {advice}",
            stacklevel=5,
        )
    return "denoise" if swept.reading else "other"


def _check_level(denoiser: Denoiser, sigma: float | None) -> None:
    if sigma is None:
        raise InputError(f"{denoiser.name}: takes a noise level; pass --sigma, in levels of 255")
    if not 0 <= sigma <= 255:
        raise InputError(f"--sigma must be from 0 to 255, not {sigma}")
    card = denoiser.engine.card
    if card and isinstance(card.noise, GaussianNoise) and denoiser.engine.integer_activations:
        # Stronger noise would overflow the ranges that calibration chose.
        if sigma > (most := np.max(card.noise.sigma)):
            raise InputError(
                f"{denoiser.name}: was calibrated up to sigma {most:g}, not {sigma:g}; "
                "convert it again with a wider --sigma LOW:HIGH"
            )
