"""The bundled files: fresh, within the file contract, and as good as their cards say."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch

import hetgan_edge
from hetgan_edge.cards import FileCard
from hetgan_edge.models.catalogue import bundled_int8, bundled_names, locate
from tests.support import photo, with_noise

pytestmark = pytest.mark.parametrize("name", bundled_names())


def in_float(name, noisy):
    with torch.no_grad():
        output = hetgan_edge.load_network(name)(
            torch.from_numpy(noisy / np.float32(255)).permute(2, 0, 1)[None]
        )
    return output[0].permute(1, 2, 0).clamp(0, 1).numpy() * 255


def test_the_int8_file_was_built_from_these_weights(name):
    card = hetgan_edge.open_denoiser(name).engine.card
    advice = "run: python -m hetgan_edge.operations.rebuild"
    assert card.source_sha256 == hashlib.sha256(locate(name).read_bytes()).hexdigest(), advice
    assert card == FileCard.model_validate_json(
        bundled_int8(name).with_suffix(".json").read_bytes()
    ), advice


def test_the_int8_file_is_all_integer_and_one_partition(name):
    denoiser = hetgan_edge.open_denoiser(name)
    operators, tensors = (
        denoiser.engine.operators(),
        denoiser.engine._interpreter.get_tensor_details(),
    )
    assert (operators.partitions, operators.fallbacks) == (1, {})
    assert not {"TRANSPOSE", "PAD", "SPACE_TO_BATCH_ND"} & operators.counts.keys()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    assert len(denoiser.data) < 220_000


def test_quality_has_not_fallen_from_the_baseline(name):
    hetgan_edge.assert_quality(
        bundled_int8(name), baseline=Path(__file__).parent / "baselines" / f"{name}.json"
    )


def test_int8_stays_close_to_float_and_keeps_its_colour(name):
    clean = skimage.data.chelsea()[80:200, 150:270]
    noisy = with_noise(clean)
    exact, quantized = in_float(name, noisy), hetgan_edge.denoise(noisy, model=name, threads=1)
    drop = (
        hetgan_edge.score(clean, np.rint(exact) / 255).psnr
        - hetgan_edge.score(clean, quantized).psnr
    )
    assert drop < 0.04
    assert np.abs((quantized - exact).mean((0, 1))).max() < 0.1


def test_flat_patches_from_black_to_white_do_not_shift(name):
    for level in (0, 3, 16, 64, 128, 200, 250, 255):
        noisy = with_noise(np.full((48, 48, 3), level))
        shift = hetgan_edge.denoise(noisy, model=name, threads=1) - in_float(name, noisy)
        assert np.abs(shift.mean((0, 1))).max() < 0.5, level


def test_tiles_join_exactly(name):
    denoiser, noisy = hetgan_edge.open_denoiser(name, threads=1), with_noise(photo(101, 131))
    np.testing.assert_array_equal(
        denoiser(noisy, tile=2 * denoiser.engine.geometry.halo + 40), denoiser(noisy)
    )


def test_the_card_gives_recipe_data_terms_and_scores(name):
    (card,) = (card for card in hetgan_edge.list_models() if card.name == name)
    assert card.training.recipe and card.scores
    assert all(data.terms for data in card.training.data)
