"""Between NumPy's images, whose channels come last, and PyTorch's."""

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.images.pixels import Floats


def as_batch(images: Floats, device: torch.device | None = None) -> Tensor:
    """(N, H, W, C) as a channels-last (N, C, H, W) tensor."""
    return torch.from_numpy(np.ascontiguousarray(images)).permute(0, 3, 1, 2).to(device)


def as_images(batch: Tensor) -> Floats:
    return batch.permute(0, 2, 3, 1).float().numpy(force=True)
