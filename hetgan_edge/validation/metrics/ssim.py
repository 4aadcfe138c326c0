"""Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004)."""

from skimage.metrics import structural_similarity

from hetgan_edge.images.pixels import Pixels, pad_to

WINDOW = 11


def ssim(reference: Pixels, image: Pixels) -> float:
    """Of two planes, with an 11x11 Gaussian window and no downsampling."""
    planes = (pad_to(plane, WINDOW, WINDOW) for plane in (reference, image))
    return float(
        structural_similarity(
            *planes, data_range=255, gaussian_weights=True, sigma=1.5, use_sample_covariance=False
        )
    )
