"""A halo that is not exact, by choice or because the reach is global, and what it costs."""

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.errors import InputError
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.geometry import Geometry, usable_side
from hetgan_edge.graph.ir import Graph
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tensors import as_batch

SCENE_SIDE = 160
HALOS = (16, 32, 64, 128)
WIDEST_HALO = 512

# In dB: a halo is wide enough once the widest would gain no more than this.
NEGLIGIBLE = 0.01
# With no references, halos are compared as if the model had this error of its own.
OWN_ERROR = 1e-3


def inexact_halo(
    graph: Graph, geometry: Geometry, calibration: Calibration, asked: int | None, model: str
) -> tuple[int, float | None] | None:
    """The halo, and the dB that two tiles with it lose against one run. None if it is exact.

    For that cost, which needs references, the tiles hold different scenes, so their statistics
    differ as those of a photo's parts do.
    """
    if not geometry.global_reach and asked in (None, geometry.halo):
        return None
    widest = WIDEST_HALO if geometry.global_reach else geometry.halo
    if asked is not None and (asked % geometry.stride or not 0 <= asked <= widest):
        raise InputError(
            f"{model}: needs a halo from 0 to {widest} that is a multiple of {geometry.stride}, "
            f"not {asked}"
        )
    side = usable_side(graph, max(SCENE_SIDE, asked or 0))
    given, expected = calibration.patches(2, side, seed=0)
    given = graph.signature.levelled(np.vstack(list(given))).reshape(given.shape)
    scenes = list(map(as_batch, (given, expected) if calibration.has_clean else (given,)))
    halo = _least_halo(graph, geometry, scenes) if asked is None else asked
    side_by_side = [torch.cat([both[:1], both[1:]], 3) for both in scenes]
    return halo, _drops(graph, [halo], *side_by_side)[halo] if calibration.has_clean else None


def _least_halo(graph: Graph, geometry: Geometry, scenes: list[Tensor]) -> int:
    """A scene and its mirror image have the same statistics, so only their seam counts."""
    mirrored = [torch.cat([both[:1], both[:1].flip(3)], 3) for both in scenes]
    widths = (min(halo, max(geometry.halo, HALOS[0])) for halo in HALOS)
    halos = sorted({round_up(width, geometry.stride) for width in widths})
    drops = _drops(graph, halos, *mirrored)
    return next(halo for halo in halos if drops[halo] <= drops[halos[-1]] + NEGLIGIBLE)


def _drops(
    graph: Graph, halos: list[int], noisy: Tensor, clean: Tensor | None = None
) -> dict[int, float]:
    """For each halo, what cutting `noisy` down its middle costs."""
    uncut = run(graph, noisy)
    wanted = uncut.clamp(0, 1) if clean is None else clean
    floor = OWN_ERROR if clean is None else 1e-10

    def psnr(output: Tensor) -> float:
        return float(-10 * (output.clamp(0, 1) - wanted).square().mean().add(floor).log10())

    whole, side, scale = psnr(uncut), noisy.shape[3] // 2, graph.signature.scale
    drops = {}
    for halo in halos:
        left, right = run(graph, noisy[..., : side + halo]), run(graph, noisy[..., side - halo :])
        drops[halo] = whole - psnr(
            torch.cat([left[..., : side * scale], right[..., halo * scale :]], 3)
        )
    return drops
