"""A halo that is not exact, because that would be wasteful or none is, and what it costs."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.errors import InputError
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.geometry import Geometry, usable_side
from hetgan_edge.graph.ir import Graph
from hetgan_edge.options import Halo
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.targets.tiles import Tiling
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tensors import as_batch

# In pixels. None is the default: exact, unless a measured one saves much.

SCENE_SIDE = 160
HALOS = (16, 32, 64, 128)
WIDEST_HALO = 512

# In dB: a halo is wide enough once the widest would gain no more than this.
NEGLIGIBLE = 0.01
# With no references, halos are compared as if the model had this error of its own.
OWN_ERROR = 1e-3
# Tiles are to stay within a level of a whole run, on harder scenes too than these few.
MEASURED_SCENES, MOST_DIFFERENCE = 8, 0.25 / 255


def inexact_halo(
    graph: Graph, geometry: Geometry, calibration: Calibration, asked: Halo, model: str
) -> tuple[int, float | None] | None:
    """The halo, and the dB that two tiles with it lose against one run. None if it is exact.

    For that cost, which needs references, the tiles hold different scenes, so their statistics
    differ as those of a photo's parts do.
    """
    if asked is None and not geometry.global_reach:
        asked = _measured_halo(graph, geometry, calibration)
    if not geometry.global_reach and asked in ("exact", geometry.halo):
        return None
    asked = None if asked == "exact" else asked
    widest = WIDEST_HALO if geometry.global_reach else geometry.halo
    if asked is not None and (asked % geometry.stride or not 0 <= asked <= widest):
        raise InputError(
            f"{model}: needs a halo from 0 to {widest} that is a multiple of {geometry.stride}, "
            f"not {asked}"
        )
    if graph.size:  # It cannot be run whole, so nothing says what its seams cost.
        return round_up(min(graph.size) // 8, geometry.stride) if asked is None else asked, None
    side = usable_side(graph, max(SCENE_SIDE, asked or 0))
    given, expected = calibration.patches(2, side, seed=0)
    given = graph.signature.levelled(np.vstack(list(given))).reshape(given.shape)
    scenes = list(map(as_batch, (given, expected) if calibration.has_clean else (given,)))
    halo = _least_halo(graph, geometry, scenes) if asked is None else asked
    side_by_side = [torch.cat([both[:1], both[1:]], 3) for both in scenes]
    return halo, _drops(graph, [halo], *side_by_side)[halo] if calibration.has_clean else None


def _measured_halo(graph: Graph, geometry: Geometry, calibration: Calibration) -> int:
    """Where the exact halo wastes much of a photo's time, the least that changes no pixel."""
    task = calibration.task
    if not Tiling(geometry, task.name).is_wasteful or not (
        task.takes_photos or calibration.samples
    ):
        return geometry.halo
    halos = sorted({round_up(halo, geometry.stride) for halo in HALOS})
    side = usable_side(graph, max(SCENE_SIDE, 2 * halos[-1]))
    given, _ = replace(calibration, broad=True).patches(MEASURED_SCENES, side, seed=0)
    joined = [graph.signature.levelled(two) for two in np.concatenate([given[::2], given[1::2]], 2)]
    strips = as_batch(np.stack(joined))
    whole = run(graph, strips)
    for halo in (halo for halo in halos if 2 * halo <= geometry.halo):
        if (_in_two_tiles(graph, strips, halo) - whole).abs().max() <= MOST_DIFFERENCE:
            return halo
    return geometry.halo


def _in_two_tiles(graph: Graph, images: Tensor, halo: int) -> Tensor:
    side, scale = images.shape[3] // 2, graph.signature.scale
    left, right = run(graph, images[..., : side + halo]), run(graph, images[..., side - halo :])
    return torch.cat([left[..., : side * scale], right[..., halo * scale :]], 3)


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

    return {halo: psnr(uncut) - psnr(_in_two_tiles(graph, noisy, halo)) for halo in halos}
