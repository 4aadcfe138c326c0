"""Choosing a halo for a model of global reach, for which none is exact, and what it costs."""

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.data.calibration import Calibration
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.geometry import measure_geometry, usable_side
from hetgan_edge.graph.ir import Graph
from hetgan_edge.runtime.tiling import round_up

SCENE_SIDE = 160
HALOS = (16, 32, 64, 128)

# In dB: a halo is wide enough once the widest would gain no more than this.
NEGLIGIBLE = 0.01


def measure_halo(graph: Graph, calibration: Calibration) -> tuple[int, float]:
    """The halo, and the dB that two tiles with it lose against one run on the whole image.

    For the cost, the tiles hold different scenes, so
    their statistics differ as those of a photo's parts do.
    """
    geometry, side = measure_geometry(graph), usable_side(graph, SCENE_SIDE)
    noisy, clean = (
        torch.from_numpy(np.ascontiguousarray(scenes)).permute(0, 3, 1, 2)
        for scenes in calibration.patches(2, side, seed=0)
    )
    widths = (min(halo, max(geometry.halo, HALOS[0])) for halo in HALOS)
    halos = sorted({round_up(width, geometry.stride) for width in widths})
    # A scene and its mirror image have the same statistics, so only the seam counts.
    mirrored = [torch.cat([scenes[:1], scenes[:1].flip(3)], 3) for scenes in (noisy, clean)]
    drops = _drops(graph, mirrored[0], mirrored[1], halos)
    halo = next(halo for halo in halos if drops[halo] <= drops[halos[-1]] + NEGLIGIBLE)
    unlike = [torch.cat([scenes[:1], scenes[1:]], 3) for scenes in (noisy, clean)]
    return halo, _drops(graph, unlike[0], unlike[1], [halo])[halo]


def _drops(graph: Graph, noisy: Tensor, clean: Tensor, halos: list[int]) -> dict[int, float]:
    """For each halo, what cutting the image in half costs."""

    def psnr(output: Tensor) -> float:
        return float(-10 * (output.clamp(0, 1) - clean).square().mean().add(1e-10).log10())

    whole, side, scale = psnr(run(graph, noisy)), noisy.shape[3] // 2, graph.signature.scale
    drops = {}
    for halo in halos:
        left, right = run(graph, noisy[..., : side + halo]), run(graph, noisy[..., side - halo :])
        drops[halo] = whole - psnr(
            torch.cat([left[..., : side * scale], right[..., halo * scale :]], 3)
        )
    return drops
