"""An export in the operators, tile and input types that a target wants."""

import math
from dataclasses import dataclass, replace

import onnx

from hetgan_edge.converters.onnx_size import with_size
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.graph.ir import Conv, Graph
from hetgan_edge.graph.phases import in_phases, quicker_in_phases
from hetgan_edge.operations.exporter import Export
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.float_ends import with_float_ends
from hetgan_edge.targets.catalogue import TARGETS, Target
from hetgan_edge.targets.shuffles import without_depth_to_space, without_space_to_depth
from hetgan_edge.targets.tiles import candidate_tiles, tiles_in_photo
from hetgan_edge.targets.vela import compile_with_vela

# A smaller tile needs less memory, so it wins if its estimate is within this of the best.
NEARLY_AS_QUICK = 1.05


@dataclass(frozen=True)
class TargetExport(Export):
    """The card names the target."""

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
        data, target, tile = super().contents(suffix), self.target, self.card.tile
        if suffix == "onnx" and target.static_onnx:
            model = with_size(onnx.load_from_string(data), (tile, tile), self.graph.signature.scale)
            return model.SerializeToString(deterministic=True)
        if suffix == "tflite" and not target.has_shuffles:
            data = without_depth_to_space(data, self.file_name(suffix))
        if suffix == "tflite" and target.float_ends:
            data = with_float_ends(data, self.file_name(suffix))
        return data

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.card.stride, self.card.receptive_radius)


def for_target(export: Export, target: Target, own_tile: bool, progress: Progress) -> TargetExport:
    """With `own_tile`, the user chose the tile, and it stays."""
    changes = {"target": target.name} | ({"tflite_type": "float32"} if target.float_ends else {})
    card = export.card.model_copy(update=changes)
    aimed = TargetExport(**vars(replace(export, card=card)))
    if target.compiler != "vela":
        return aimed
    progress("Asking Vela for estimates", 0.0)
    # Which form of a transposed convolution is quicker depends on the chip.
    other = replace(aimed, keep_transposed=True)
    if other.contents("tflite") != aimed.contents("tflite"):
        aimed = min(aimed, other, key=_photo_ms)
    # A smaller tile would change what a model of global reach gives.
    tiles = [] if own_tile or aimed.card.global_reach else candidate_tiles(aimed.geometry)
    timed: list[tuple[float, TargetExport]] = []
    for tile in tiles:
        progress("Asking Vela for estimates", len(timed) / len(tiles))
        option = replace(aimed, card=aimed.card.model_copy(update={"tile": tile}))
        timed.append((_photo_ms(option), option))
    best = min((ms for ms, _ in timed), default=math.inf)
    return next((option for ms, option in timed if ms <= best * NEARLY_AS_QUICK), aimed)


def for_apps(export: Export) -> Export:
    """The Android library and the page need an ONNX file of any size."""
    if not (isinstance(export, TargetExport) and export.target.static_onnx):
        return export
    return Export(**vars(replace(export, card=export.card.model_copy(update={"target": None}))))


def _photo_ms(export: TargetExport) -> float:
    """Infinite for a file that does not compile whole."""
    estimate = compile_with_vela(export.contents("tflite"), export.target).estimate
    count = tiles_in_photo(export.geometry, export.card.tile)
    return estimate.estimated_tile_ms * count if estimate else math.inf
