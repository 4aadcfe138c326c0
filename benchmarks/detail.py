"""How much of a photo's fine texture a denoiser keeps."""

import numpy as np
from scipy.ndimage import gaussian_filter

from hetgan_edge.images.pixels import Pixels


def detail_kept(clean: Pixels, output: Pixels) -> float:
    """The slope of the output's fine luma on the clean image's."""
    ours, theirs = (luma - gaussian_filter(luma, 1.5) for luma in (output.mean(2), clean.mean(2)))
    return float((ours * theirs).sum() / np.square(theirs).sum())
