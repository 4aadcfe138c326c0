"""Times shapes for the edge family as int8 TFLite, with untrained weights: `edge_shapes.py`.

Each runs on one thread. Its time is for a 12 MP photo: a tile's time, multiplied by the area
that the tiler computes with its halos.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.models.edge import Block, Edge
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.tiles import PHOTO

SIDE = 512
ROUNDS = 9
KEPT = "with transposed convolutions"


def tiny() -> Edge:
    return Edge(3, (32, 48, 64), (128, 192, 256), (2, 2, 2), "pointwise")


def plain() -> Edge:
    return Edge(3, (32, 48, 64), (32, 48, 64), (2, 2, 2))


def wide() -> Edge:
    return Edge(3, (40, 48, 64), (192, 288, 384), (3, 3, 2), "pointwise")


def edge() -> Edge:
    return Edge(3, (48, 64, 96), (48, 96, 96), (3, 3, 2))


def separable() -> Edge:
    network = plain()
    for block in [module for module in network.modules() if isinstance(module, Block)]:
        width = block.widen.in_channels
        block.widen, block.narrow = (
            nn.Sequential(
                nn.Conv2d(width, width, 3, padding=1, groups=width), nn.Conv2d(width, width, 1)
            )
            for _ in range(2)
        )
    return network


SHAPES: dict[str, Callable[[], Edge]] = {
    "32/48/64, pointwise (the tiny models)": tiny,
    f"32/48/64, pointwise, {KEPT}": tiny,
    "32/48/64, plain": plain,
    "32/48/64, separable": separable,
    "48/64/96, plain (edge-photo)": edge,
    "40/48/64, pointwise (edge-25)": wide,
}


def as_int8(network: Edge, keep_transposed: bool) -> Denoiser:
    for parameter in network.last.parameters():
        nn.init.normal_(parameter, std=0.05)
    exporter = Exporter(as_it_is(open_source(network)))
    export = replace(exporter(SETTINGS["int8-minmax"]), keep_transposed=keep_transposed)
    return export.candidate("tflite", threads=1).denoiser


def main() -> None:
    torch.manual_seed(0)
    denoisers = {name: as_int8(build(), KEPT in name) for name, build in SHAPES.items()}
    tile = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    seconds = dict.fromkeys(denoisers, np.inf)
    for _ in range(ROUNDS):
        for name, denoiser in denoisers.items():
            started = time.process_time()
            denoiser(tile)
            seconds[name] = min(seconds[name], time.process_time() - started)
    print("| shape | MACs a pixel | halo | time |\n|---|---|---|---|")
    first = None
    for name, denoiser in denoisers.items():
        area = sum(
            (row.read.stop - row.read.start) * (column.read.stop - column.read.start)
            for row, column in denoiser.plan(*PHOTO)
        )
        first, engine = first or seconds[name] * area, denoiser.engine
        ratio = seconds[name] * area / first
        print(f"| {name} | {engine.macs_per_pixel:,} | {engine.geometry.halo} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
