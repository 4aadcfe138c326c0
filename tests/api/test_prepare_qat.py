"""QAT in the user's own loop, and data that a program hands over."""

import numpy as np
import pytest
import torch

from hetgan_edge import InputError, convert, open_denoiser, prepare_qat
from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.iterables import as_files
from hetgan_edge.signature import Signature
from tests.support import photo, with_noise

CLEAN = np.stack([photo(32, 32, seed) for seed in range(4)])
NOISY = with_noise(CLEAN)


def batch(images):
    return torch.from_numpy(images).permute(0, 3, 1, 2) / 255


@pytest.fixture(scope="module")
def trained(model):
    module = prepare_qat(model, [(batch(NOISY), batch(CLEAN))], sigma=25)
    optimiser, losses = torch.optim.Adam(module.parameters(), 2e-3), []
    for _ in range(30):
        optimiser.zero_grad()
        losses.append((module(batch(NOISY)) - batch(CLEAN)).abs().mean())
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.97 * losses[0]
    return module


def test_the_files_hold_the_integers_that_were_trained(trained, clean, tmp_path):
    result = convert(trained, "int8-qat", tmp_path, val=clean)
    assert result.passed and result.card.calibrated_on == "1 .npz files"
    unseen = with_noise(photo(40, 56, 9))
    expected = 255 * trained(batch(unseen[None]))[0].permute(1, 2, 0).detach().numpy()
    for file in result.files[:2]:
        assert np.sqrt(np.mean((open_denoiser(file, 1)(unseen) - expected) ** 2)) < 0.5


def test_the_gate_holds_it_to_the_float_model(model, clean, tmp_path):
    module = prepare_qat(model, sigma=25)
    assert convert(module, "int8", tmp_path, val=clean).passed
    module.layers[-1].bias.data += 0.05
    result = convert(module, "int8", tmp_path / "spoilt", val=clean)
    assert not result.passed and not list(tmp_path.glob("spoilt/*.tflite"))


@pytest.mark.parametrize(
    "options", [{"precision": "fp32"}, {"calib": [NOISY]}, {"sigma": 9}, {"keep_float": "first"}]
)
def test_nothing_quantizes_it_again(trained, options, tmp_path):
    with pytest.raises(InputError, match="from prepare_qat"):
        convert(trained, **{"precision": "int8"} | options, output=tmp_path)


def test_arrays_and_tensors_in_any_usual_form_are_the_same_examples():
    pairs = torch.utils.data.TensorDataset(batch(NOISY), batch(CLEAN))
    loader = torch.utils.data.DataLoader(pairs, 2)
    named = ({"noisy": image} for image in NOISY)
    for data in NOISY, list(NOISY), batch(NOISY), iter(batch(NOISY)), pairs, loader, named:
        with as_files(data, "calib") as folder:
            examples = [x for each in open_samples(folder) for x in each.examples(Signature.of(3))]
        np.testing.assert_allclose([given for given, _ in examples], NOISY / 255, atol=1e-6)
        assert (examples[0][1] is None) == (data is not pairs and data is not loader)


@pytest.mark.parametrize(("data", "message"), [([], "is empty"), (["a.png"], "item 0 holds a str")])
def test_other_data_is_refused(data, message, model, tmp_path):
    with pytest.raises(InputError, match=message):
        convert(model, "int8", tmp_path, calib=data)
