"""Choosing a student: the largest edge shape that is quick enough, and the nearest weights."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import torch

from hetgan_edge.cards import EdgeLayout, WeightsCard
from hetgan_edge.defaults import RAW_MODEL
from hetgan_edge.errors import InputError
from hetgan_edge.export.exporter import QUICK_INT8, for_timing
from hetgan_edge.images.pixels import Floats
from hetgan_edge.models.catalogue import list_models
from hetgan_edge.models.pruning import can_prune, prune, with_contrast
from hetgan_edge.models.weights import load_network
from hetgan_edge.runtime.denoiser import Denoiser, load_denoiser
from hetgan_edge.targets.tiles import PHOTO
from hetgan_edge.tensors import as_batch
from hetgan_edge.training.job import Start

RECIPE = Path(__file__).with_name("recipe.toml")
TIMED_SIDE = 384
TIMED_SECONDS, LEAST_RUNS = 0.5, 3

# Cut from the smallest bundled shape, for speeds that it does not reach: widths, hidden, blocks.
SMALLER = (
    ((32, 48, 64), (128, 192, 256), (1, 1, 1)),
    ((24, 32, 48), (96, 128, 192), (1, 1, 1)),
    ((16, 24, 32), (64, 96, 128), (1, 1, 1)),
)
CONTRASTS = 2 ** (np.arange(-3, 5) / 2)


def ms_per_megapixel(denoiser: Denoiser) -> float:
    """On one thread's clock, for a 12 MP photo: the quickest tile, and the halos' share."""
    sides = [fixed or TIMED_SIDE for fixed in denoiser.engine.size]
    shape = *sides, denoiser.engine.channels - (denoiser.sigma is not None)
    tile, times = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8), list[float]()
    while len(times) < LEAST_RUNS or sum(times) < TIMED_SECONDS:
        started = time.thread_time()
        denoiser(tile)
        times.append(max(time.thread_time() - started, 1e-3))
    computed = 1.0
    with suppress(InputError):  # A file that cannot be tiled has no halos either.
        spans = [(row.read, column.read) for row, column in denoiser.plan(*PHOTO)]
        computed = sum((r.stop - r.start) * (c.stop - c.start) for r, c in spans) / np.prod(PHOTO)
    return float(min(times) * 1e9 / np.prod(sides) * computed)


def choose_layout(channels: int, most_ms: float) -> tuple[EdgeLayout, float]:
    """The slowest that takes at most `most_ms` a megapixel, or else the quickest; and its time."""
    cards = {card.layout: card for card in _edge_cards()}
    timed = {layout: ms_per_megapixel(load_denoiser(c.name, 1)) for layout, c in cards.items()}
    quickest = min(timed, key=timed.__getitem__)
    for widths, hidden, blocks in SMALLER if timed[quickest] > most_ms else ():
        layout = quickest.model_copy(update={"widths": widths, "hidden": hidden, "blocks": blocks})
        timed[layout] = ms_per_megapixel(
            *for_timing(prune(load_network(cards[quickest].name), layout), QUICK_INT8)
        )
        if timed[layout] <= most_ms:
            break
    enough = [layout for layout in timed if timed[layout] <= most_ms]
    chosen = max(enough, key=timed.__getitem__) if enough else min(timed, key=timed.__getitem__)
    assert isinstance(chosen, EdgeLayout)
    return chosen.model_copy(update={"channels": channels}), timed[chosen]


@torch.no_grad()
def nearest_start(layout: EdgeLayout, noisy: Floats, wanted: Floats) -> Start:
    """The bundled weights, and the contrast for them, that come closest to `wanted`."""
    given, target = (as_batch(images, torch.device("cpu")) for images in (noisy, wanted))
    return min(_starts(layout), key=lambda start: float((start[0](given) - target).square().mean()))


def _starts(layout: EdgeLayout) -> Iterator[Start]:
    cards = [card for card in _edge_cards() if can_prune(card.layout, layout)]
    networks = {card.name: load_network(card.name) for card in cards}
    for card, gain in product(cards, CONTRASTS):
        yield with_contrast(prune(networks[card.name], layout), gain), card


def _edge_cards() -> list[WeightsCard]:
    return [c for c in list_models() if c.layout.family == "edge" and c.name != RAW_MODEL]
