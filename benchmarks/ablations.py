"""Tests the two papers' claims at equal budgets: `ablations.py DATA RUNS`.

DATA holds `train/{bsd,cid22,clic}`, `test/kodak24` and `test/set12`. Runs are kept in RUNS, and
resumed from there. Prints the table in `docs/models.md`, and writes its crops to RUNS.
"""

import json
import sys
from collections import defaultdict
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from scoring import noisy_cases
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hetgan_edge
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation.protocols import Case, Images, open_images

HETGAN = {"family": "hetgan"}
DENSE = {"family": "dense", "separable": True}
TUNE = {"steps": 300, "batch": 6, "patch": 42, "rate": 4e-4, "warmup": 20, "freeze_norm_after": 0}
STAGE_TWO = TUNE | {
    "steps": 60,
    "batch": 1,
    "patch": 168,
    "optimiser": "adam",
    "rate": 5e-5,
    "warmup": 2,
}
SCRATCH = {"steps": 400, "batch": 6, "patch": 40, "rate": 1e-2, "freeze_norm_after": 0.8}
KODAK_CROP = 256
# The part of each sample photo that the picture shows.
SHOWN = slice(20, 116), slice(60, 156)
SEEDS = (0, 1, 2)

# What a row says, the run that it is about, and the run that this is compared with.
CLAIMS = (
    ("heterogeneous loss against MSE", "adaptive", "mse"),
    ("adaptive alpha against 1", "adaptive", "alpha-1"),
    ("adaptive alpha against its mean", "adaptive", "alpha-mean"),
    ("the discriminator against none", "adaptive", "no-discriminator"),
    ("MS-SSIM against MSE, last layer", "ms-ssim-last", "mse-last"),
    ("MS-SSIM, last layer against all", "ms-ssim-last", "ms-ssim-all"),
    ("forwarding the first features", "forwarded", "not-forwarded"),
)


def train_all(data: Path, runs: Path, seed: int) -> dict[str, Path]:
    weights = {}

    def run(name: str, model: dict[str, Any], init: str | None, **stage: Any) -> None:
        tables = (("", {"seed": seed}), ("[model]", model), ("[[stages]]", stage))
        recipe, folder = runs / f"{name}.toml", runs / name
        recipe.write_text(
            "".join(
                f"{title}\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in table.items())
                for title, table in tables
            )
        )
        photos = [data / "train" / part for part in ("bsd", "cid22", "clic")]
        resume = (folder / "resume.state").exists()
        weights[name] = hetgan_edge.train(recipe, photos, folder, init=init, resume=resume).weights

    runs.mkdir(parents=True, exist_ok=True)
    run("mse", HETGAN, "hetgan-mse-25", **TUNE, loss="mse")
    mixed = TUNE | {"loss": "heterogeneous"}
    run("adaptive", HETGAN, "hetgan-mse-25", **mixed)
    curve = EventAccumulator(str(runs / "adaptive" / "curves")).Reload().Scalars("training/alpha")
    mean = round(float(np.mean([point.value for point in curve])), 3)
    print(f"Seed {seed}: adaptive alpha's mean is {mean}.")
    run("alpha-1", HETGAN, "hetgan-mse-25", **mixed, alpha=1.0)
    run("alpha-mean", HETGAN, "hetgan-mse-25", **mixed, alpha=mean)
    run("no-discriminator", HETGAN, "hetgan-mse-25", **mixed, discriminator=False)
    run("mse-last", DENSE, "dense-v2-25", **STAGE_TWO, loss="mse", layers="last")
    for layers in ("last", "all"):
        run(
            f"ms-ssim-{layers}",
            DENSE,
            "dense-v2-25",
            **STAGE_TWO,
            loss="mse+ms-ssim",
            layers=layers,
        )
    run("forwarded", DENSE, None, **SCRATCH)
    run("not-forwarded", DENSE | {"forward_first": False}, None, **SCRATCH)
    return weights


def interval(differences: Pixels, digits: int) -> str:
    """The mean over seeds and images, and the two axes' 95% t intervals added in quadrature."""
    means = differences.mean(0), differences.mean(1)
    reach = np.hypot(*(stats.t.ppf(0.975, len(each) - 1) * stats.sem(each) for each in means))
    return f"{differences.mean():+.{digits}f} ± {reach:.{digits}f}"


def cases_of(images: Images, channels: int) -> list[Case]:
    return list(noisy_cases(images, channels, GaussianNoise()))


def draw_crops(columns: dict[str, list[Pixels]], path: Path) -> None:
    figure = Figure(figsize=(2 * len(columns), 4.3), layout="constrained")
    for axes, (title, crops) in zip(
        figure.subplots(2, len(columns)).T, columns.items(), strict=True
    ):
        axes[0].set_title(title)
        for axis, crop in zip(axes, crops, strict=True):
            axis.imshow(crop[SHOWN], interpolation="nearest")
            axis.set_axis_off()
    figure.savefig(path, dpi=110, pil_kwargs={"quality": 92, "subsampling": 0})


def main(data: Path, runs: Path) -> None:
    sets = {
        3: cases_of(replace(open_images(data / "test" / "kodak24", "paper"), crop=KODAK_CROP), 3),
        1: cases_of(open_images(data / "test" / "set12", "paper"), 1),
    }
    shown = cases_of(open_images(None), 3)[:2]
    columns = {"clean": [case.clean for case in shown], "noisy": [case.noisy for case in shown]}
    scores = defaultdict(list)
    for seed in SEEDS:
        for name, weights in train_all(data, runs / f"seed-{seed}", seed).items():
            denoiser = hetgan_edge.open_denoiser(weights)
            cases = sets[denoiser.engine.channels]
            scores[name].append(
                [astuple(case.reference.measure(denoiser(case.noisy).clip(0, 1))) for case in cases]
            )
            if title := {"mse": "MSE", "adaptive": "heterogeneous"}.get(name):
                columns[title] = [denoiser(case.noisy) for case in shown]
    print("\n| change | PSNR | SSIM | VIF | FSIM |\n|---|---|---|---|---|")
    for claim, first, second in CLAIMS:
        by_metric = np.moveaxis(np.subtract(scores[first], scores[second]), 2, 0)
        cells = map(interval, by_metric, (3, 4, 4, 4))
        print(f"| {claim} | {' | '.join(cells)} |")
    draw_crops(columns, runs / "losses.jpg")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
