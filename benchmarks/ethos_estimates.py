"""Vela's estimates for bundled models, as in docs/devices.md: `ethos_estimates.py NAME...`.

They come from Arm's model of each chip, so they do not depend on this machine.
"""

import sys

from hetgan_edge.export.exporter import QUICK_INT8, Exporter
from hetgan_edge.export.fitting import for_target
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.progress import silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets.catalogue import find_target
from hetgan_edge.targets.tiles import Tiling
from hetgan_edge.targets.vela import compile_with_vela

if __name__ == "__main__":
    for name in sys.argv[1:]:
        export, cells = Exporter(as_it_is(open_source(name)))(SETTINGS[QUICK_INT8]), [f"`{name}`"]
        for target in map(find_target, ("ethos-u65", "ethos-u85")):
            fitted = for_target(export, target, False, silent)
            compiled, tile = compile_with_vela(fitted.contents("tflite"), target), fitted.card.tile
            if not (estimate := compiled.estimate):
                raise SystemExit(f"{name}: {target.title} will not take {compiled.refused}")
            seconds = estimate.estimated_tile_ms * Tiling.of(fitted.card).count((tile, tile)) / 1000
            cells += [str(tile), f"{estimate.dram_bytes / 1e6:.0f}", f"{seconds:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
