"""Fitting an export to a target: float16's range, the types of its ends, and its quickest form."""

import math
from dataclasses import replace
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.export.files import Export, card_types
from hetgan_edge.export.overflow import without_overflow
from hetgan_edge.progress import Progress
from hetgan_edge.targets.catalogue import GPU, Target
from hetgan_edge.targets.tiles import Tiling
from hetgan_edge.targets.vela import compile_with_vela

FOR_NPUS = "npu.tflite"
# A smaller tile needs less memory, so it wins if its estimate is within this of the best.
NEARLY_AS_QUICK = 1.05
# The largest tiles of a wide network would need gigabytes, which such a board does not have.
MOST_DRAM_BYTES = 256_000_000


def for_target(export: Export, target: Target, own_tile: bool, progress: Progress) -> Export:
    """With `own_tile`, the user chose the tile, and it stays."""
    export = without_overflow(export, target, progress)
    aimed = export.with_card(target=target.name, **card_types(export.graph, target))
    if target.compiler != "vela":
        return aimed
    progress("Asking Vela for estimates", 0.0)
    # Which form of a transposed convolution is quicker depends on the chip.
    other = replace(aimed, keep_transposed=True)
    if other.contents("tflite") != aimed.contents("tflite"):
        aimed = min(aimed, other, key=_cost)
    # A smaller tile would change what a model of global reach gives.
    return aimed if own_tile or aimed.card.global_reach else _with_quickest_tile(aimed, progress)


def android_files(export: Export, assets: Path) -> dict[Path, bytes]:
    """The two usual files, with ONNX at any size, and a third for NPUs that lack depth-to-space."""
    target = export.target
    if target and target.suffix != "tflite":
        export = export.with_card(target=None)
    files, path = export.files(assets), assets / export.file_name(FOR_NPUS)
    plain = replace(export, keep_transposed=True).contents("tflite")
    # An earlier model's must not be left beside these files.
    return files | {path: plain} if path.exists() or plain not in files.values() else files


def for_page(export: Export) -> tuple[FileCard, bytes]:
    """LiteRT.js takes floats, as a GPU does."""
    aimed = export.with_card(target=GPU.name, **card_types(export.graph, GPU))
    return aimed.card, aimed.contents("tflite")


def _with_quickest_tile(export: Export, progress: Progress) -> Export:
    """Of the tiles that fit in `MOST_DRAM_BYTES`, or else the smallest."""
    tiles = sorted({export.card.tile, *Tiling.of(export.card).candidates()})
    timed = list[tuple[float, Export]]()
    for tile in tiles:
        progress("Asking Vela for estimates", len(timed) / len(tiles))
        option = export.with_card(tile=tile)
        ms, dram_bytes = _cost(option)
        if timed and dram_bytes > MOST_DRAM_BYTES:
            break
        timed.append((ms, option))
    best = min(ms for ms, _ in timed)
    return next(option for ms, option in timed if ms <= best * NEARLY_AS_QUICK)


def _cost(export: Export) -> tuple[float, int]:
    """A photo's milliseconds, which are infinite unless the file compiles whole, and the DRAM."""
    assert export.target
    estimate = compile_with_vela(export.contents("tflite"), export.target).estimate
    if not estimate:
        return math.inf, 0
    count = Tiling.of(export.card).count(export.card.tile_size)
    return estimate.estimated_tile_ms * count, estimate.dram_bytes
