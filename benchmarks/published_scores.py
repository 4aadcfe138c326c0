"""Checks our metrics and protocol against published figures: `published_scores.py DATA`.

DATA holds `test/kodak24`, `test/cbsd68` and `peers`. Exits with 1 if a figure is off.
"""

import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
from scoring import noisy_cases

import hetgan_edge
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.validation.protocols import open_images
from hetgan_edge.validation.scores import Scores

# The "noisy images" rows of the HetGAN paper's Table 3.
NOISY_ROWS = {
    ("kodak24", 15): (24.610, 0.682, 0.542, 0.959),
    ("kodak24", 25): (20.172, 0.485, 0.382, 0.907),
    ("kodak24", 35): (17.249, 0.360, 0.292, 0.854),
    ("cbsd68", 15): (24.609, 0.726, 0.559, 0.886),
    ("cbsd68", 25): (20.172, 0.544, 0.397, 0.792),
    ("cbsd68", 35): (17.250, 0.421, 0.306, 0.716),
}
PEERS = {"ffdnet_color_25": 31.20, "dncnn_color_25": 31.30}


def compare(name: str, ours: tuple[float, ...], theirs: tuple[float, ...], limit: float) -> bool:
    gap = float(np.abs(np.subtract(ours, theirs)).max())
    print(
        name, *(f"{value:.4f}" for value in ours), f"(off by {gap:.4f}, limit {limit})", flush=True
    )
    return gap <= limit


def main(data: Path) -> bool:
    results = []
    for (name, sigma), row in NOISY_ROWS.items():
        cases = noisy_cases(
            open_images(data / "test" / name, "paper"), 3, GaussianNoise(sigma=sigma)
        )
        scores = Scores.mean(case.reference.measure(case.noisy) for case in cases)
        results.append(compare(f"{name}, sigma {sigma}:", astuple(scores), row, 0.002))
    for name, psnr in PEERS.items():
        model = data / "peers" / f"{name}.onnx"
        report = hetgan_edge.validate(model, data / "test" / "cbsd68", protocol="paper")
        results.append(compare(f"{name}:", (report.rows[0].psnr,), (psnr,), 0.02))
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
