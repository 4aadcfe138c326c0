"""The training losses. Images are (N, C, H, W), 0 to 1; each function gives one value a patch."""

import torch
import torch.nn.functional as F
from torch import Tensor

from hetgan_edge.models.hetgan import gradient_kernel

LAMBDA = 32.0
KAPPA = 3.0

# Detail is what a box blur of this side removes, and its strength is compared in these windows.
DETAIL_SIDE = 7
DETAIL_WINDOW = 16
FAINTEST_DETAIL = 1 / 255

MS_SSIM_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
SSIM_WINDOW = 11


def mse(denoised: Tensor, clean: Tensor) -> Tensor:
    return (denoised - clean).square().mean((1, 2, 3))


def log_mse(
    denoised: Tensor,
    clean: Tensor,
    floor: float,
    detail: Tensor | float = 0.0,
    structural: float = 0.0,
) -> Tensor:
    """Follows mean PSNR, as plain MSE does not. The floor keeps flat patches from dominating.

    `detail` and `structural` weigh those losses against the squared error. `detail` may have a
    weight for each patch.
    """
    error = mse(denoised, clean)
    if isinstance(detail, Tensor) or detail:
        error = error + detail * detail_loss(denoised, clean)
    if structural:
        error = error + structural * structural_loss(denoised, clean) / (clean.shape[1] * 255**2)
    return (error + floor).log()


def detail_loss(denoised: Tensor, clean: Tensor) -> Tensor:
    """The part of the squared error that is fine luma made weaker or stronger, place by place.

    Squared error alone is least when faint texture is halved or wiped out. Counting this part
    again gives a parametric Wiener filter, which keeps more of it, and neither sharpens edges
    nor leaves noise where the scene is flat.
    """
    wanted, error = _fine_luma(clean), _fine_luma(denoised - clean)
    along, power = F.avg_pool2d(
        torch.cat([error * wanted, wanted * wanted], 1), DETAIL_WINDOW, ceil_mode=True
    ).unbind(1)
    return (along.square() / (power + FAINTEST_DETAIL**2)).mean((1, 2))


def _fine_luma(images: Tensor) -> Tensor:
    luma = images.mean(1, keepdim=True)
    return luma - F.avg_pool2d(luma, DETAIL_SIDE, 1, DETAIL_SIDE // 2, count_include_pad=False)


def residual_loss(denoised: Tensor, clean: Tensor) -> Tensor:
    """HetGAN equation 5, on levels of 255: the squared norm over colour, averaged over pixels."""
    return mse(denoised, clean) * denoised.shape[1] * 255**2


def structural_loss(denoised: Tensor, clean: Tensor) -> Tensor:
    """HetGAN equation 7, on levels of 255: summed over directions, averaged over inner pixels."""
    kernel = gradient_kernel(clean.shape[1]).to(clean.device) * 255
    restored, original = F.conv2d(denoised, kernel), F.conv2d(clean, kernel)
    ratio = (restored - original).square() / (restored.abs() * original.abs() + LAMBDA)
    return ratio.sum(1).mean((1, 2))


def discriminator_loss(clean_logits: Tensor, denoised_logits: Tensor) -> Tensor:
    """Minus HetGAN equation 3: -log D(clean) - log(1 - D(denoised))."""
    return F.softplus(-clean_logits) + F.softplus(denoised_logits)


def gan_loss(denoised_logits: Tensor) -> Tensor:
    """The part of HetGAN equation 6 that depends on the generator: -log D(denoised)."""
    return F.softplus(-denoised_logits)


def adaptive_alpha(clean_logits: Tensor, denoised_logits: Tensor) -> Tensor:
    """HetGAN equation 8. It is a weight, so no gradient flows through it."""
    return (KAPPA * (clean_logits.sigmoid() + 1) / (denoised_logits.sigmoid() + 1)).detach()


def ms_ssim(denoised: Tensor, clean: Tensor) -> Tensor:
    """Multi-scale SSIM (Wang et al., 2003), on as many of the five scales as the patch holds."""
    offsets = torch.arange(SSIM_WINDOW, device=clean.device) - SSIM_WINDOW // 2
    window = (-(offsets**2) / (2 * 1.5**2)).softmax(0)
    scales = sum(min(clean.shape[2:]) > (SSIM_WINDOW - 1) << scale for scale in range(5))
    weights = torch.tensor(MS_SSIM_WEIGHTS[:scales], device=clean.device)

    x, y = denoised.flatten(0, 1)[:, None], clean.flatten(0, 1)[:, None]
    terms = []
    for scale in range(scales):
        moments = torch.cat([x, y, x * x, y * y, x * y], 1)
        for shape in ((5, 1, 1, -1), (5, 1, -1, 1)):
            moments = F.conv2d(moments, window.repeat(5).view(shape), groups=5)
        mean_x, mean_y, xx, yy, xy = moments.unbind(1)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        similarity = (2 * (xy - product) + 0.03**2) / (xx + yy - squares + 0.03**2)
        if scale == scales - 1:
            similarity = similarity * (2 * product + 0.01**2) / (squares + 0.01**2)
        terms.append(similarity.mean((1, 2)).clamp(min=1e-6))
        x, y = (F.avg_pool2d(image, 2, ceil_mode=True) for image in (x, y))
    planes = (torch.stack(terms, 1) ** (weights / weights.sum())).prod(1)
    return planes.view(len(clean), -1).mean(1)


def mse_ms_ssim(denoised: Tensor, clean: Tensor) -> Tensor:
    """The dense paper's second-stage loss: 1 - MS-SSIM, plus half the squared Frobenius norm."""
    return 1 - ms_ssim(denoised, clean) + (denoised - clean).square().sum((1, 2, 3)) / 2
