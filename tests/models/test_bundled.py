"""The bundled files: fresh, within the file contract, and as good as their cards say.

Run as a module, this renews the baseline.
"""

import hashlib
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch

import hetgan_edge
from benchmarks.detail import detail_kept
from hetgan_edge.cards import FileCard
from hetgan_edge.data.graphics import graphic
from hetgan_edge.data.noise import CameraNoise, GaussianNoise
from hetgan_edge.images.pixels import from_float, with_channels
from hetgan_edge.models.catalogue import bundled_int8, bundled_names, locate, read_weights_card
from tests.support import photo, save_image, with_noise

BASELINE = Path(__file__).with_name("baseline.json")

each_model = pytest.mark.parametrize("name", bundled_names())
for_photos = pytest.mark.parametrize("name", sorted({*bundled_names()} - {"edge-raw"}))
photo_models = pytest.mark.parametrize("name", ["edge-photo", "edge-photo-tiny"])
network = cache(hetgan_edge.load_network)


@cache
def int8(name):
    return hetgan_edge.open_denoiser(name, threads=1)


def noisy_for(name, clean):
    card = int8(name).engine.card
    sigma = card.noise.sigma if isinstance(card.noise, GaussianNoise) else 15
    return with_noise(with_channels(clean, card.channels), sigma)


@torch.no_grad()
def in_float(name, noisy):
    output = network(name)(torch.from_numpy(noisy / np.float32(255)).permute(2, 0, 1)[None])
    return output[0].permute(1, 2, 0).clamp(0, 1).numpy() * 255


def write_crops(folder):
    save_image(folder / "astronaut.png", skimage.data.astronaut()[80:152, 180:252])
    save_image(folder / "coffee.png", skimage.data.coffee()[240:312, 300:372])
    return folder


@each_model
def test_the_int8_file_was_built_from_these_weights(name):
    card, advice = int8(name).engine.card, "run benchmarks/rebuild_int8.py"
    assert card.source_sha256 == hashlib.sha256(locate(name).read_bytes()).hexdigest(), advice
    beside = bundled_int8(name).with_suffix(".json").read_bytes()
    assert card == FileCard.model_validate_json(beside), advice


@each_model
def test_the_int8_file_is_all_integer_and_one_partition(name):
    engine = int8(name).engine
    operators, tensors = engine.operators(), engine._interpreter.get_tensor_details()
    assert (operators.partitions, operators.fallbacks) == (1, {})
    assert not {"TRANSPOSE", "PAD", "SPACE_TO_BATCH_ND"} & operators.counts.keys()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    assert not name.startswith("hetgan-") or len(int8(name).data) < 220_000
    assert not name.startswith("edge") or operators.counts.keys() == {
        "CONV_2D",
        "DEPTH_TO_SPACE",
        "ADD",
    }


@each_model
def test_quality_has_not_fallen_from_the_baseline(name, tmp_path):
    hetgan_edge.assert_quality(bundled_int8(name), write_crops(tmp_path), baseline=BASELINE)


@for_photos
def test_int8_stays_close_to_float_and_keeps_its_colour(name):
    clean = skimage.data.chelsea()[80:200, 150:270]
    noisy = noisy_for(name, clean)
    exact, quantized = in_float(name, noisy), int8(name)(noisy)
    clean = with_channels(clean, noisy.shape[2]) * 1.0
    errors = [np.square(output - clean).mean() for output in (quantized, np.rint(exact))]
    assert 10 * np.log10(errors[0] / errors[1]) < (0.04 if name == "hetgan-mse-25" else 0.1)
    assert np.abs((quantized - exact).mean((0, 1))).max() < 0.1


@for_photos
def test_flat_patches_from_black_to_white_do_not_shift(name):
    for level in (0, 3, 16, 64, 128, 200, 250, 255):
        noisy = noisy_for(name, np.full((48, 48, 3), level, np.uint8))
        shift = int8(name)(noisy) - in_float(name, noisy)
        assert np.abs(shift.mean((0, 1))).max() < 0.5, level


@for_photos
def test_a_dark_ramp_gets_no_new_bands(name):
    ramp = np.broadcast_to(np.linspace(0, 24, 192)[None, :, None], (48, 192, 3))
    noisy = noisy_for(name, np.rint(ramp).astype(np.uint8))
    # A band would be a stretch of the ramp that int8 holds too low, beside one held too high.
    stretches = (int8(name)(noisy) - in_float(name, noisy)).reshape(48, 24, 8, -1).mean((0, 2))
    assert np.abs(np.diff(stretches, axis=0)).max() < 0.5


@pytest.mark.parametrize("name", ["hetgan-mse-25", "dense-v2-25", "edge-tiny-25", "edge-photo"])
def test_tiles_join_exactly(name):
    halo = int8(name).engine.geometry.halo
    noisy = noisy_for(name, photo(2 * halo + 49, 2 * halo + 79))
    np.testing.assert_array_equal(int8(name)(noisy, tile=2 * halo + 40), int8(name)(noisy))


@each_model
def test_the_card_gives_recipe_data_terms_and_scores(name):
    card = read_weights_card(locate(name))
    assert card.name == name and card.training.recipe
    assert bool(card.scores) == (name != "edge-raw")  # The paper protocol is for photos.
    assert all(data.terms for data in card.training.data)


@pytest.mark.parametrize("name", ["edge-photo", "edge-photo-tiny", "edge-raw"])
def test_a_model_for_cameras_never_saw_non_commercial_data(name):
    for record in read_weights_card(locate(name)).lineage():
        assert not any("non-commercial" in data.terms for data in record.data)


def test_the_default_leaves_a_clean_photo_alone_and_cleans_a_noisy_grey_one():
    clean = skimage.data.astronaut()[:200, 120:320]
    assert hetgan_edge.score(clean, hetgan_edge.denoise(clean, threads=1)).psnr > 38
    grey = with_channels(clean, 1)
    assert hetgan_edge.score(grey, hetgan_edge.denoise(with_noise(grey), threads=1)).psnr > 29


def test_the_default_keeps_part_of_a_texture_as_faint_as_the_noise():
    rng, noise, kept = np.random.default_rng(0), CameraNoise(shot=(4e-4, 4e-3), processed=1), []
    for texture in skimage.data.gravel()[:192, :192], skimage.data.grass()[:192, :192]:
        shading = 1 + 0.05 * (texture - texture.mean()) / texture.std()
        for colour in (0.55, 0.4, 0.25), (0.3, 0.35, 0.5):
            clean = (shading[..., None] * colour).astype(np.float32)
            output = int8("edge-photo")(from_float(noise.add(clean, rng), np.uint8)) / 255
            kept.append(detail_kept(clean, output))
    assert np.mean(kept) > 0.42, kept


@photo_models
def test_a_photo_model_leaves_clean_text_and_graphics_alone(name):
    rng = np.random.default_rng(99)
    drawn = [np.rint(graphic(96, rng).clip(0, 1) * 255).astype(np.uint8) for _ in range(6)]
    assert np.median([hetgan_edge.score(each, int8(name)(each)).psnr for each in drawn]) > 43


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        crops = write_crops(Path(scratch, "crops"))
        hetgan_edge.validate([bundled_int8(n) for n in bundled_names()], crops, output=scratch)
        shutil.copy(Path(scratch, "baseline.json"), BASELINE)
