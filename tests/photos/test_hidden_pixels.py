import numpy as np
import pytest
from PIL import Image

import hetgan_edge
from hetgan_edge.photos import hidden, pipeline
from tests.support import photo, save_image, with_noise

ROWS, COLUMNS = np.mgrid[:40, :48]
ALPHA = (255 - ((ROWS - 20) ** 2 + (COLUMNS - 20) ** 2)).clip(0).astype(np.uint8)


def cut_out(under):
    return np.dstack([np.where(ALPHA[..., None], with_noise(photo(40, 48)), under), ALPHA])


@pytest.mark.parametrize("kind", ["array", "dark", "PIL", "file"])
@pytest.mark.parametrize("name", ["model", "upscaler"])
def test_what_is_hidden_has_no_effect_on_what_is_seen(request, tmp_path, name, kind):
    model, results = request.getfixturevalue(name), []
    for index, under in enumerate((0, photo(40, 48, seed=1))):
        given = cut_out(under) * np.uint16(7) if kind == "dark" else cut_out(under)
        if kind == "file":
            path = save_image(tmp_path / f"{index}.png", given)
            result = np.asarray(Image.open(hetgan_edge.denoise(path, model=model)))
        else:
            image = Image.fromarray(given) if kind == "PIL" else given.copy()
            result = np.asarray(hetgan_edge.denoise(image, model=model))
            np.testing.assert_array_equal(image, given)
        if name == "model":
            np.testing.assert_array_equal(result[ALPHA == 0], given[ALPHA == 0])
            assert (result != given).any()
        results.append(result[result[..., 3] > 0])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("strip", [1, 70, 10**6])
def test_each_hidden_pixel_is_mirrored_in_the_nearest_edge(monkeypatch, strip):
    monkeypatch.setattr(hidden, "STRIP_PIXELS", strip)
    rng = np.random.default_rng(0)
    for share in np.repeat([0.005, 0.1, 0.97], 8):
        places = np.dstack(np.mgrid[: rng.integers(1, 30), : rng.integers(1, 30)])
        mask = rng.random(places.shape[:2]) > share
        mask[-1, 0] = False
        sources = hidden.filled(places, mask[..., None])
        assert not mask[sources[..., 0], sources[..., 1]].any()
        nearest = abs(places[:, :, None] - places[~mask]).sum(3).min(2)
        assert (abs(sources - places).sum(2) <= np.maximum(2 * nearest - 1, 0)).all()
    image, mask = photo(20, 20), np.pad(np.zeros((8, 8), bool), 6, constant_values=True)
    mirrored = np.pad(image[6:-6, 6:-6], [(6, 6), (6, 6), (0, 0)], "symmetric")
    np.testing.assert_array_equal(hidden.filled(image, mask[..., None]), mirrored)


def test_a_cut_out_is_denoised_up_to_its_edge():
    noisy = with_noise(np.full((40, 48, 3), 128), 15)
    result = hetgan_edge.denoise(np.dstack([noisy, ALPHA]))[..., :3]
    rim = (ALPHA > 0) & (ALPHA < 50)
    assert result[rim].std() < 0.4 * noisy[rim].std()


def test_a_wholly_transparent_image_comes_back(model):
    given = np.dstack([photo(40, 48), 0 * ALPHA])
    np.testing.assert_array_equal(hetgan_edge.denoise(given, model=model), given)


def test_an_image_that_hides_nothing_is_not_filled(model, monkeypatch):
    monkeypatch.delattr(pipeline, "filled")
    hetgan_edge.denoise(np.dstack([photo(40, 48), ALPHA | 1]), model=model)
