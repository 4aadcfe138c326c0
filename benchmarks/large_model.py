"""The time and memory that PTQ takes for a network of DRUNet's size: `large_model.py [FLAG...]`.

The network has DRUNet's shape and untrained weights. The flags are passed on to `convert`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import Tensor, nn

WIDTHS = (64, 128, 256, 512)
BLOCKS = 4


class Skip(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def blocks(width: int) -> list[Skip]:
    return [
        Skip(convolution(width, width), nn.ReLU(), convolution(width, width)) for _ in range(BLOCKS)
    ]


def level(widths: tuple[int, ...]) -> Skip:
    if len(widths) == 1:
        return Skip(*blocks(widths[0]))
    width, wider = widths[:2]
    down = nn.Conv2d(width, wider, 2, 2, bias=False)
    up = nn.ConvTranspose2d(wider, width, 2, 2, bias=False)
    return Skip(*blocks(width), down, level(widths[1:]), up, *blocks(width))


def main(*flags: str) -> None:
    torch.manual_seed(0)
    network = Skip(convolution(3, WIDTHS[0]), level(WIDTHS), convolution(WIDTHS[0], 3)).eval()
    with tempfile.TemporaryDirectory() as folder:
        source, example = Path(folder) / "large.onnx", (torch.rand(1, 3, 64, 64),)
        torch.onnx.export(network, example, source, external_data=False, verbose=False)
        command = [sys.executable, "-m", "hetgan_edge", "convert", str(source), "-o", folder]
        command += ["--setting", "int8-ptq", "--allow-worse", "--range", "0:1", "--rgb"]
        started = time.perf_counter()
        subprocess.run([*command, "--predicts", "image", *flags], check=True)
        minutes = (time.perf_counter() - started) / 60
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    weights = sum(parameter.numel() for parameter in network.parameters())
    print(
        f"{weights / 1e6:.1f} million weights: {minutes:.1f} minutes, "
        f"{(used.ru_utime + used.ru_stime) / 60:.1f} core-minutes, {used.ru_maxrss / 1e6:.1f} GB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
