"""Each equation against a case that is worked out another way."""

import math

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity

from hetgan_edge.images.read import read_colour
from hetgan_edge.training import losses


def logit(probability):
    return torch.tensor([math.log(probability / (1 - probability))], requires_grad=True)


def test_residual_loss_is_the_squared_colour_distance_in_levels():
    error = torch.tensor([1.0, 2.0, 2.0]).view(1, 3, 1, 1).expand(1, 3, 4, 4) / 255
    assert losses.residual_loss(error, error * 0).item() == pytest.approx(9)


def test_structural_loss_is_equation_7_pixel_by_pixel():
    restored, original = np.random.default_rng(0).integers(0, 256, (2, 3, 4, 5)).astype(float)
    total = 0
    for c, y, x, dy, dx in np.ndindex(3, 2, 3, 3, 3):
        a, b = (i[c, y + dy, x + dx] - i[c, y + 1, x + 1] for i in (restored, original))
        total += (a - b) ** 2 / (abs(a) * abs(b) + 32)
    tensors = (torch.tensor(i[None] / 255, dtype=torch.float32) for i in (restored, original))
    assert losses.structural_loss(*tensors).item() == pytest.approx(total / 6, rel=1e-4)


def test_detail_loss_counts_weakened_texture_but_not_noise_or_brightness():
    texture, noise = torch.randn(2, 1, 1, 64, 64, generator=torch.Generator().manual_seed(0)) / 20
    clean = (0.5 + texture).expand(1, 3, 64, 64)
    halved = clean - texture / 2
    lost = losses.detail_loss(halved, clean).item()
    assert lost == pytest.approx(losses.mse(halved, clean).item(), rel=0.05)
    assert losses.detail_loss(clean + noise / 2, clean).item() < lost / 50
    assert losses.detail_loss(clean + 0.1, clean).item() < lost / 1e6
    assert losses.detail_loss(0.5 + noise, torch.full_like(noise, 0.5)).item() < lost / 1e6


@pytest.mark.parametrize(("detail", "best"), [(0, 1 / 2), (1, 2 / 3), (3, 4 / 5)])
def test_the_detail_weight_gives_a_parametric_wiener_filter(detail, best):
    texture, noise = torch.randn(2, 1, 1, 96, 96, generator=torch.Generator().manual_seed(0)) / 20
    gains = torch.linspace(0, 1, 101)
    filtered = gains.view(-1, 1, 1, 1) * (texture + noise)
    errors = losses.log_mse(filtered, texture.expand_as(filtered), 1e-4, detail)
    assert gains[errors.argmin()].item() == pytest.approx(best, abs=0.025)


def test_the_structural_weight_is_hetgans_alpha():
    denoised, clean = torch.rand(2, 2, 3, 9, 9, generator=torch.Generator().manual_seed(0))
    paper = losses.residual_loss(denoised, clean) + 3 * losses.structural_loss(denoised, clean)
    gain = losses.log_mse(denoised, clean, 0, structural=3) - losses.log_mse(denoised, clean, 0)
    torch.testing.assert_close(gain.exp(), paper / losses.residual_loss(denoised, clean))


def test_gan_losses_are_equation_3():
    assert losses.discriminator_loss(logit(0.9), logit(0.2)).item() == pytest.approx(
        -math.log(0.9 * 0.8)
    )
    assert losses.gan_loss(logit(0.2)).item() == pytest.approx(-math.log(0.2))


@pytest.mark.parametrize(
    ("clean", "denoised", "alpha"), [(0.5, 0.5, 3), (1 - 1e-9, 1e-9, 6), (0.8, 0.2, 4.5)]
)
def test_alpha_is_equation_8_and_carries_no_gradient(clean, denoised, alpha):
    value = losses.adaptive_alpha(logit(clean), logit(denoised))
    assert (value.item(), value.requires_grad) == (pytest.approx(alpha), False)


def test_ms_ssim_on_one_scale_is_ssim_and_stage_two_adds_half_the_squared_error():
    clean = torch.rand(1, 1, 18, 20, generator=torch.Generator().manual_seed(0))
    denoised = clean**2
    planes = clean[0, 0].numpy(), denoised[0, 0].numpy()
    ssim = structural_similarity(
        *planes, data_range=1, gaussian_weights=True, use_sample_covariance=False
    )
    expected = 1 - ssim + np.square(planes[0] - planes[1]).sum() / 2
    assert losses.mse_ms_ssim(denoised, clean).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("name", "value"), [("I03", 0.6733), ("I08", 0.9566), ("I19", 0.8462)])
def test_ms_ssim_on_five_scales_is_near_its_authors_code(data, name, value):
    planes = (
        read_colour(data / f"iqa/pyiqa/{half}/{name}.bmp") @ [0.299, 0.587, 0.114]
        for half in ("dist", "ref")
    )
    tensors = (
        torch.tensor(plane.round() / 255, dtype=torch.float32)[None, None] for plane in planes
    )
    assert losses.ms_ssim(*tensors).item() == pytest.approx(value, abs=0.005)
