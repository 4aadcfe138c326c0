"""Training a user's class, and checkpoints that a user's own code writes."""

import pytest
import safetensors.torch
import torch
from torch import nn

from hetgan_edge import InputError, convert, load_network, save_network, train
from hetgan_edge.models.catalogue import locate, read_weights_card
from tests.support import smoother
from tests.training.runs import stop_at

SOURCE = """
import torch
from torch import nn

class Mine(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down, self.up = nn.Conv2d(3, width, 2, 2), nn.ConvTranspose2d(width, 3, 2, 2)
        self.gain, self.again = nn.Parameter(torch.tensor(0.1)), self.up

    def forward(self, x):
        features = self.down(x).relu()
        return x + self.gain * self.again(features.view(len(x), -1).view(features.shape))
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    return f"{tmp_path / 'net.py'}:Mine"


def test_a_class_trains_resumes_and_converts_with_its_noise(mine, recipe, clean, tmp_path):
    plan = recipe("steps = 4", "steps = 4", model="[noise]\nsigma = 40\n")
    options = {"network": mine, "arg": ["width=4"], "workers": 0}
    whole = train(plan, clean, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train(plan, clean, tmp_path / "parts", **options, progress=stop_at(6))
    parts = train(plan, clean, tmp_path / "parts", **options, resume=True)
    first, second = (safetensors.torch.load_file(each.weights) for each in (whole, parts))
    torch.testing.assert_close(first, second)
    assert first["gain"] != 0.1 and (whole.card.layout.name, whole.card.layout.stride) == (
        "Mine",
        2,
    )
    result = convert(mine, "fp32", tmp_path, weights=whole.weights, arg=["width=4"], val=clean)
    assert result.card.noise == whole.card.noise
    with pytest.raises(InputError, match=r"convert net.py:Mine --weights"):
        load_network(whole.weights)
    tuned = train(plan, clean, tmp_path / "tuned", **options, init=whole.weights)
    assert tuned.psnr_before == whole.card.training.validation_psnr


def test_a_bundled_recipe_trains_a_module_and_leaves_it_as_it_was(clean, tmp_path):
    module = smoother()
    before = module.first.weight.clone()
    result = train("edge-tiny-25", clean, tmp_path, network=module, minutes=0.005, workers=0)
    assert torch.equal(module.first.weight, before) and result.card.name == "net"
    assert not torch.equal(safetensors.torch.load_file(result.weights)["first.weight"], before)


def test_a_network_that_does_not_keep_the_shape_is_refused(clean, tmp_path):
    with pytest.raises(InputError, match="one tensor of the same shape"):
        train("edge-25", clean, tmp_path, network=nn.Conv2d(3, 3, 3))


def test_a_saved_network_keeps_its_card_and_loses_scores_that_no_longer_hold(tmp_path):
    network, card = load_network("edge-tiny-25"), read_weights_card(locate("edge-tiny-25"))
    same = read_weights_card(save_network(network, tmp_path / "same.safetensors"))
    assert same == card.model_copy(update={"name": "same"}) and same.scores
    network.last.bias.data += 0.01
    path = save_network(network, tmp_path / "tuned.safetensors", sigma=15)
    tuned = read_weights_card(path)
    assert (tuned.scores, tuned.training, tuned.noise.sigma) == ({}, card.training, 15)
    torch.testing.assert_close(load_network(path).state_dict(), network.state_dict())
