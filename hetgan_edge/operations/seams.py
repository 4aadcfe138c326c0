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

    The tiles hold different scenes, so their statistics differ as those of a photo's parts do.
    """
    geometry, side = measure_geometry(graph), usable_side(graph, SCENE_SIDE)
    noisy, clean = (
        torch.from_numpy(np.hstack(list(scenes))).permute(2, 0, 1)[None]
        for scenes in calibration.patches(2, side, seed=0)
    )

    def psnr(output: Tensor) -> float:
        return float(-10 * (output.clamp(0, 1) - clean).square().mean().add(1e-10).log10())

    whole, drops, scale = psnr(run(graph, noisy)), {}, graph.signature.scale
    widths = (min(halo, max(geometry.halo, HALOS[0])) for halo in HALOS)
    for halo in sorted({round_up(width, geometry.stride) for width in widths}):
        left, right = run(graph, noisy[..., : side + halo]), run(graph, noisy[..., side - halo :])
        joined = torch.cat([left[..., : side * scale], right[..., halo * scale :]], 3)
        drops[halo] = whole - psnr(joined)
    halo = min(halo for halo, drop in drops.items() if drop <= drops[max(drops)] + NEGLIGIBLE)
    return halo, drops[halo]
