from dataclasses import replace

import numpy as np
import pytest

import hetgan_edge
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.validation.conditions import plan_conditions
from hetgan_edge.validation.protocols import open_images
from tests.support import denoising


def test_the_default_model_is_gated_on_light_noise_and_dim_scenes():
    plan = plan_conditions(
        open_images(None), denoising(read_weights_card(locate("edge-photo")).noise)
    )
    gated = {part.images.condition(part.task): part.gated for part in plan}
    assert gated.pop("no noise") is False and all(gated.values())
    assert {
        "simulated camera noise",
        "simulated camera noise of shot 0.0004",
        "simulated camera noise of shot 0.0016 on smooth, dim scenes",
        "simulated camera noise on saturated colours",
        "Gaussian sigma 5",
        "Gaussian sigma 10 on smooth, dim scenes",
        "Gaussian sigma 50",
    } <= gated.keys()


def test_dim_scenes_are_darker_and_smoother():
    images = replace(open_images(None), crop=64)
    task = denoising(GaussianNoise())
    for plain, dim in zip(
        images.cases(task), replace(images, scenes="dim").cases(task), strict=True
    ):
        slopes = [np.abs(np.diff(case.clean * 1.0, axis=0)).mean() for case in (plain, dim)]
        assert dim.clean.shape == plain.clean.shape
        assert dim.clean.max() <= 128 and slopes[1] < 0.6 * slopes[0]


def test_the_gate_and_the_card_take_the_worst_noisy_part(model, clean, tmp_path):
    common = {"val": clean, "sigma": (5, 50), "allow_worse": True}
    result = hetgan_edge.convert(model, "int8-per-tensor", tmp_path, **common)
    (run,) = result.report.evaluations
    drops = {p.condition: max(row.drop.psnr for row in p.rows[1:]) for p in run.parts}
    first, *others = drops.values()
    assert list(drops) == [f"Gaussian sigma {level}" for level in ("5 to 50", 5, 50)]
    assert drops[run.condition] == max(others) > first
    assert max(q.psnr_drop for q in result.card.quality.values()) == pytest.approx(
        max(others), abs=1e-4
    )
    assert len(result.report.as_json()["parts"]) == 9
    between = (first + max(others)) / 2
    failed = hetgan_edge.convert(model, "int8-per-tensor", tmp_path, **common, max_drop=between)
    assert f"({run.condition})" in failed.report.failures[0]
