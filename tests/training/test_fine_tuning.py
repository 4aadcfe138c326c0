"""What a run is called, what it will learn from, and what it says of its result."""

import json

import numpy as np
import pytest
import skimage.data
import torch

from hetgan_edge import InputError, train
from hetgan_edge.data.camera import through_jpeg
from hetgan_edge.data.coarse_grain import softened
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import CameraNoise, GaussianNoise, MixedNoise, Part
from hetgan_edge.images.pixels import from_float, to_float
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.models.catalogue import read_weights_card
from hetgan_edge.models.edge import Edge
from hetgan_edge.models.hetgan import HetGAN
from hetgan_edge.training import loop
from hetgan_edge.training.held_out import HeldOutImages
from hetgan_edge.training.learner import Learner
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Stage, load_recipe
from hetgan_edge.training.targets import require_clean_targets
from tests.support import photo, save_image, with_noise
from tests.training.runs import changed, stop_at

CPU = torch.device("cpu")


@pytest.fixture
def bundled(recipe, monkeypatch):
    """A small recipe in place of the bundled `edge-photo`."""
    path = recipe("steps = 3")
    monkeypatch.setattr("hetgan_edge.training.recipe.RECIPES", path.parent)
    return path.rename(path.with_stem("edge-photo"))


def test_a_run_takes_a_bundled_models_name_only_if_asked(bundled, clean, tmp_path):
    for index, source in enumerate(("edge-photo", bundled)):
        result = train(source, clean, tmp_path / str(index))
        assert result.weights.name == "edge-photo-custom.safetensors"
        assert read_weights_card(result.weights).name == "edge-photo-custom"
    with pytest.raises(InputError, match="--name: cannot be a file's name"):
        train("edge-photo", clean, tmp_path / "run", name="../other")


def test_a_run_keeps_its_name_when_resumed(bundled, clean, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train("edge-photo", clean, tmp_path, name="edge-photo", progress=stop_at(1))
    with pytest.raises(InputError, match="named edge-photo, not other"):
        train("edge-photo", clean, tmp_path, name="other", resume=True)
    result = train("edge-photo", clean, tmp_path, resume=True)
    assert (result.weights.stem, result.card.name) == ("edge-photo", "edge-photo")


def test_a_fine_tune_gives_its_score_before_and_after(cli, recipe, clean, tmp_path):
    base = train(recipe("steps = 25; rate = 0.03"), clean, tmp_path / "base")
    start = base.card.training.validation_psnr
    assert base.psnr_before is None
    command = ["train", recipe('steps = 2; rate = 2; optimiser = "adam"'), "--data", clean]
    status, output, _ = cli(*command, "--init", base.weights, "-o", tmp_path / "ruined")
    assert status == 0 and f"{start} dB before" in output and "worse" in output

    path = recipe("steps = 25; rate = 0.01")
    with pytest.raises(KeyboardInterrupt):
        train(path, clean, tmp_path / "better", init=base.weights, progress=stop_at(1))
    _, output, _ = cli("train", path, *command[2:], "-o", tmp_path / "better", "--resume", "--json")
    assert (json.loads(output)["psnr_before"], json.loads(output)["got_worse"]) == (start, False)


def test_the_held_out_score_counts_every_part_of_the_noise_by_its_share(tmp_path):
    save_image(tmp_path / "grey.png", np.full((160, 160), 128, np.uint8))
    parts = [Part(share=n, noise=GaussianNoise(sigma=s)) for n, s in ((3, 25.5), (1, 2.55))]
    held_out = HeldOutImages(list_samples(tmp_path), 3, MixedNoise(parts=parts), CPU)
    assert held_out.psnr(torch.nn.Identity()) == pytest.approx(0.75 * 20 + 0.25 * 40, abs=0.1)


def test_a_run_resumed_with_a_worker_ends_on_the_same_weights(recipe, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    path = recipe("steps = 4", "steps = 3")
    whole = train(path, clean, tmp_path / "whole", workers=0)
    with pytest.raises(KeyboardInterrupt):
        train(path, clean, tmp_path / "broken", progress=stop_at(2))
    resumed = train(path, clean, tmp_path / "broken", resume=True, workers=1)
    assert not changed(whole.weights, resumed.weights)


def with_camera_noise(pixels):
    noise = CameraNoise(shot=(0.01, 0.01), processed=0)
    return from_float(noise.add(to_float(pixels), np.random.default_rng(0)), np.uint8)


@pytest.mark.parametrize(
    ("suffix", "spoil"),
    [
        ("png", lambda pixels: with_noise(pixels, 8)),
        ("jpg", lambda pixels: with_noise(pixels, 25)),
        ("png", lambda pixels: with_noise(pixels[..., 1], 12)),
        ("png", with_camera_noise),
    ],
    ids=["light", "jpeg", "grey", "camera"],
)
def test_noisy_photos_alone_are_refused(recipe, clean, tmp_path, suffix, spoil):
    for index in range(3):
        save_image(tmp_path / "mine" / f"{index}.{suffix}", spoil(photo(96, 96, index)))
    request = recipe("steps = 1"), [clean, tmp_path / "mine"], tmp_path / "run"
    with pytest.raises(InputError, match=r"mine: . of the 3 targets checked are plainly noisy"):
        train(*request)
    assert train(*request, allow_noisy=True).weights.exists()


@pytest.mark.parametrize("name", ["grass", "gravel", "brick", "chelsea", "coffee"])
def test_texture_is_not_taken_for_noise_until_noise_is_added(tmp_path, name):
    pixels = getattr(skimage.data, name)()[:256, :256]
    save_image(tmp_path / "a.png", pixels)
    require_clean_targets(tmp_path, list_samples(tmp_path))
    save_image(tmp_path / "a.png", with_noise(pixels, 30))
    with pytest.raises(InputError, match="plainly noisy"):
        require_clean_targets(tmp_path, list_samples(tmp_path))


COARSENINGS = {
    "zoom 1.5": lambda pixels: bicubic(pixels, 240, 240),
    "zoom 2.5": lambda pixels: bicubic(pixels, 400, 400),
    "zoom 4": lambda pixels: bicubic(pixels, 640, 640),
    "sharpened": lambda pixels: from_float(softened(to_float(pixels), 1.2, 1.5, 1.5), np.uint8),
    "jpeg": lambda pixels: through_jpeg(bicubic(pixels, 320, 320), 75, np.random.default_rng(0)),
}


@pytest.mark.parametrize("name", COARSENINGS)
def test_coarse_grain_is_refused_and_a_clean_photo_treated_alike_is_not(tmp_path, name):
    pixels = skimage.data.astronaut()[:160, 120:280]
    save_image(tmp_path / "a.png", COARSENINGS[name](pixels))
    require_clean_targets(tmp_path, list_samples(tmp_path))
    save_image(tmp_path / "a.png", COARSENINGS[name](with_camera_noise(pixels)))
    with pytest.raises(InputError, match="plainly noisy"):
        require_clean_targets(tmp_path, list_samples(tmp_path))


def test_coarse_grain_with_no_colour_is_refused_on_a_smooth_scene(tmp_path):
    sky = skimage.data.camera()[:160, 320:480, None]
    save_image(tmp_path / "a.png", bicubic(sky, 320, 320)[..., 0])
    require_clean_targets(tmp_path, list_samples(tmp_path))
    save_image(tmp_path / "a.png", bicubic(with_noise(sky, 15), 320, 320)[..., 0])
    with pytest.raises(InputError, match="plainly noisy"):
        require_clean_targets(tmp_path, list_samples(tmp_path))


def test_a_pairs_target_may_be_noisy_unless_its_input_is_clean(tmp_path):
    for half, seed in (("noisy", 1), ("clean", 2)):
        save_image(tmp_path / half / "a.png", with_noise(photo(64, 64), seed=seed))
    require_clean_targets(tmp_path, list_samples(tmp_path))
    save_image(tmp_path / "noisy" / "a.png", photo(64, 64))
    with pytest.raises(InputError, match="swapped"):
        require_clean_targets(tmp_path, list_samples(tmp_path))


@pytest.mark.parametrize("frozen", [{"freeze_norm_after": 0}, {"layers": "last"}], ids=str)
@pytest.mark.parametrize("family", ["edge", "hetgan"])
def test_rounding_noise_stays_on_when_the_norms_are_frozen(clean, family, frozen):
    network = Edge(3, [8], [8], [1]) if family == "edge" else HetGAN(3, 1, 8)
    torch.nn.init.normal_(network.last.weight)
    stage = Stage(steps=1, rate=1e-30, rounding_noise=4, **frozen)
    learner, batch = Learner(network, 3, stage, Machine(CPU, False)), torch.rand(2, 3, 8, 8)
    held_out = HeldOutImages(list_samples(clean)[:1], 3, GaussianNoise(), CPU)
    statistics = [buffer.clone() for buffer in network.buffers()]
    losses, scores = set(), set()
    for _ in range(3):
        losses.add(float(learner.step(batch, batch, 0, 0.5)["loss"]))
        scores.add(held_out.psnr(network))
    assert (len(losses), len(scores)) == (3, 1)
    assert all(map(torch.equal, statistics, network.buffers()))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "latin-1"])
def test_a_recipe_that_is_not_utf8_is_told_so(tmp_path, encoding):
    comment = "# café\n" if encoding == "latin-1" else ""
    (tmp_path / "mine.toml").write_text(comment + "seed = 1\n", encoding=encoding)
    with pytest.raises(InputError, match=r"mine\.toml: is not UTF-8 text.*UTF-16"):
        load_recipe(tmp_path / "mine.toml")
