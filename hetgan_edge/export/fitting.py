"""An export in the operators, tile and input types that a target wants."""

import math
from dataclasses import dataclass, field, fields, replace

import onnx

from hetgan_edge.bench.float_ends import with_float_ends
from hetgan_edge.export.exporter import Export
from hetgan_edge.export.overflow import Overflow, with_storable_weights, without_overflow
from hetgan_edge.graph.ir import Conv, Graph
from hetgan_edge.graph.lowering.phases import in_phases, quicker_in_phases
from hetgan_edge.graph.lowering.shuffles import without_depth_to_space, without_space_to_depth
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.ort.sizes import with_size
from hetgan_edge.targets.catalogue import TARGETS, Target
from hetgan_edge.targets.int16_ends import end_grid, with_int16_ends
from hetgan_edge.targets.tiles import candidate_tiles, tiles_in_photo
from hetgan_edge.targets.vela import compile_with_vela

# A smaller tile needs less memory, so it wins if its estimate is within this of the best.
NEARLY_AS_QUICK = 1.05
# The largest tiles of a wide network would need gigabytes, which such a board does not have.
MOST_DRAM_BYTES = 256_000_000


@dataclass(frozen=True)
class TargetExport(Export):
    """The card names the target."""

    overflow: Overflow = field(default_factory=Overflow)

    @property
    def target(self) -> Target:
        assert self.card.target
        return TARGETS[self.card.target]

    @property
    def tflite_graph(self) -> Graph:
        if self.target.has_shuffles:
            return super().tflite_graph

        def wanted(op: Conv) -> bool:
            """Vela takes no transposed convolution of a stride over 2."""
            return op.stride > 2 or (quicker_in_phases(op) and not self.keep_transposed)

        return without_space_to_depth(in_phases(self.graph, wanted))

    def contents(self, suffix: str) -> bytes:
        data, target, tile = super().contents(suffix), self.target, self.card.tile_size
        if suffix == "onnx" and target.static_onnx:
            model = with_size(onnx.load_from_string(data), tile, self.graph.signature.scale)
            return model.SerializeToString(deterministic=True)
        if suffix == "tflite" and not target.has_shuffles:
            data = without_depth_to_space(data, self.file_name(suffix))
        if suffix == "tflite" and target.integer_only and (grid := end_grid(self.graph)):
            data = with_int16_ends(data, self.file_name(suffix), grid)
        if suffix == "tflite" and target.float_ends:
            data = with_float_ends(data, self.file_name(suffix))
        return data


def for_target(export: Export, target: Target | None, own_tile: bool, progress: Progress) -> Export:
    """For `target` if there is one. Otherwise it need only fit its own files.

    With `own_tile`, the user chose the tile, and it stays.
    """
    if target is None:
        return with_storable_weights(export)
    export, overflow = without_overflow(export, target, progress)
    ends = "float32" if target.float_ends else export.card.tflite_type
    ends = "int16" if target.integer_only and end_grid(export.graph) else ends
    card = export.card.model_copy(update={"target": target.name, "tflite_type": ends})
    aimed = TargetExport(**vars(replace(export, card=card)), overflow=overflow)
    if target.compiler != "vela":
        return aimed
    progress("Asking Vela for estimates", 0.0)
    # Which form of a transposed convolution is quicker depends on the chip.
    other = replace(aimed, keep_transposed=True)
    if other.contents("tflite") != aimed.contents("tflite"):
        aimed = min(aimed, other, key=_cost)
    # A smaller tile would change what a model of global reach gives.
    return aimed if own_tile or card.global_reach else _with_quickest_tile(aimed, progress)


def for_apps(export: Export) -> Export:
    """The Android library and the page need an ONNX file of any size."""
    if not (isinstance(export, TargetExport) and export.target.static_onnx):
        return export
    plain = Export(**{each.name: getattr(export, each.name) for each in fields(Export)})
    return replace(plain, card=export.card.model_copy(update={"target": None}))


def _with_quickest_tile(export: TargetExport, progress: Progress) -> TargetExport:
    """Of the tiles that fit in `MOST_DRAM_BYTES`, or else the smallest."""
    tiles, timed = candidate_tiles(export.card), list[tuple[float, TargetExport]]()
    for tile in tiles:
        progress("Asking Vela for estimates", len(timed) / len(tiles))
        option = replace(export, card=export.card.model_copy(update={"tile": tile}))
        ms, dram_bytes = _cost(option)
        if timed and dram_bytes > MOST_DRAM_BYTES:
            break
        timed.append((ms, option))
    best = min(ms for ms, _ in timed)
    return next(option for ms, option in timed if ms <= best * NEARLY_AS_QUICK)


def _cost(export: TargetExport) -> tuple[float, int]:
    """A photo's milliseconds, which are infinite unless the file compiles whole, and the DRAM."""
    estimate = compile_with_vela(export.contents("tflite"), export.target).estimate
    if not estimate:
        return math.inf, 0
    count = tiles_in_photo(export.card)
    return estimate.estimated_tile_ms * count, estimate.dram_bytes
