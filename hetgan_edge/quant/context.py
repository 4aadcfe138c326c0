"""What the passes of quantization are fitted to and measured on, each made once."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from torch import Tensor

from hetgan_edge.errors import InputError
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.geometry import measure_geometry, usable_side
from hetgan_edge.images.pixels import Floats
from hetgan_edge.progress import Progress
from hetgan_edge.quant.descent import Batches
from hetgan_edge.quant.observe import Observed, observe, outliers
from hetgan_edge.quant.ptq import HeldOut
from hetgan_edge.quant.range_search import CalibrationSet, search_ranges
from hetgan_edge.quant.sensitivity import sensitivities
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tensors import as_batch

FITTED_PATCHES = 32
VARIED_PATCHES = 64
HELD_OUT_PATCHES = 12
PATCH_SIDE = 64
SENSITIVITY_PATCHES = 3
QAT_BATCH = 2
QAT_SIDE = 48
# QAT's stages start on the same batches, so this many are made only once.
KEPT_BATCHES = 300


def patches_for(
    graph: ir.Graph, calibration: Calibration, count: int, side: int, seed: int
) -> tuple[Tensor, Tensor]:
    """Noisy and clean, of at least this side, at a size that the graph takes."""
    if not graph.size:
        side = usable_side(graph, max(side, 4 * measure_geometry(graph).stride))
        noisy, clean = map(as_batch, calibration.patches(count, side, seed))
        return noisy, clean
    # A graph of one size gets mosaics, unless a value for the whole image goes with each patch.
    side = max(graph.size) if any(each.uniform for each in graph.inputs.values()) else side
    down, across = (-(-length // side) for length in graph.size)
    tiles, (height, width) = -(-count // (down * across)), graph.size

    def mosaics(patches: Floats) -> Tensor:
        _, n, _, channels = patches.shape
        rows = patches.reshape(tiles, down, across, n, n, channels).swapaxes(2, 3)
        whole = rows.reshape(tiles, down * n, across * n, channels)
        return as_batch(whole[:, : height * n // side, : width * n // side])

    noisy, clean = map(mosaics, calibration.patches(tiles * down * across, side, seed))
    return noisy, clean


@dataclass(frozen=True)
class Context:
    """`graph` is the float graph, prepared. `source` is what to call it in messages."""

    graph: ir.Graph
    calibration: Calibration
    source: object
    progress: Progress

    def pairs(
        self, count: int, side: int, seed: int, source: Calibration | None = None
    ) -> tuple[Tensor, Tensor]:
        """Noisy patches and their clean ones, from all the calibration images or from `source`."""
        return patches_for(self.graph, source or self.calibration, count, side, seed)

    @cached_property
    def everything(self) -> CalibrationSet:
        self.progress("Calibrating", 0.0)
        count = (
            VARIED_PATCHES if self.calibration.varied or self.calibration.few else FITTED_PATCHES
        )
        patches, clean = self.pairs(count, PATCH_SIDE, seed=0)
        observed = observe(self.graph, patches)
        for name, seen in observed.items():
            if not np.isfinite(seen.high - seen.low).all():
                raise InputError(f"{self.source}: node {name} overflows on the calibration images")
        return CalibrationSet(patches, clean if self.calibration.has_clean else None, observed)

    @cached_property
    def _chosen(self) -> tuple[CalibrationSet, ir.Graph]:
        few = self.calibration.few
        return search_ranges(self.graph, self.everything, self.held_out, few, self.progress)

    @property
    def patches(self) -> Tensor:
        return self._chosen[0].patches

    @property
    def observed(self) -> dict[str, Observed]:
        return self._chosen[0].observed

    @property
    def ranged(self) -> ir.Graph:
        """The graph on integers, with the ranges that suit it best. Its weights are still float."""
        return self._chosen[1]

    @cached_property
    def held_out(self) -> HeldOut:
        return self._judged_on(self.pairs(HELD_OUT_PATCHES, PATCH_SIDE, seed=1)[0])

    def _judged_on(self, patches: Tensor, clean: Tensor | None = None) -> HeldOut:
        held_out = HeldOut.of(self.graph, patches) if clean is None else HeldOut(patches, clean)
        return replace(held_out, has_outliers=bool(outliers(self.everything.observed).any()))

    @cached_property
    def held_out_targets(self) -> HeldOut:
        """Patches that QAT is judged on, with what it is trained to give."""
        unseen, clean_targets = self._qat_split[1], self.calibration.clean_targets
        if unseen is self.calibration and not clean_targets:
            return self.held_out
        noisy, clean = self.pairs(HELD_OUT_PATCHES, PATCH_SIDE, 1, unseen)
        return self._judged_on(noisy, clean if clean_targets else None)

    @cached_property
    def _qat_split(self) -> tuple[Calibration, Calibration]:
        """QAT soon fits a few images too closely, so some are kept to judge it on."""
        return self.calibration.split()

    @cached_property
    def sensitivities(self) -> dict[str, float]:
        patches, expected = self.held_out.patches, self.held_out.expected
        few = HeldOut(patches[:SENSITIVITY_PATCHES], expected[:SENSITIVITY_PATCHES])
        return sensitivities(self.ranged, few, self.progress)

    @cached_property
    def batches(self) -> Batches:
        def batch(step: int) -> tuple[Tensor, Tensor]:
            noisy, clean = self.pairs(QAT_BATCH, QAT_SIDE, 2 + step, self._qat_split[0])
            if self.calibration.clean_targets:
                return noisy, clean
            return noisy, execute.run(self.graph, noisy).clamp(0, 1)

        kept = cache(batch)
        return lambda step: kept(step) if step < KEPT_BATCHES else batch(step)
