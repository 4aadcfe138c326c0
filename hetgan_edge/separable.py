"""The depthwise half of a separable convolution, arranged to train quickly on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor


def depthwise(x: Tensor, weight: Tensor, bias: Tensor | None, dilation: int) -> Tensor:
    """A zero-padded depthwise 3x3 convolution of `x` (N, C, H, W).

    oneDNN's backward pass is four times slower with dilation. A dilated convolution equals an
    undilated one on each of the image's d x d phases, so that form is used when training.
    """
    n, c, h, w = x.shape
    d = dilation
    training = torch.is_grad_enabled() and x.requires_grad and not torch.onnx.is_in_onnx_export()
    if d == 1 or not training or x.device.type != "cpu" or h % d or w % d:
        return F.conv2d(x, weight, bias, padding=d, dilation=d, groups=c)
    grid = x.permute(0, 2, 3, 1).reshape(n, h // d, d, w // d, d, c)
    phases = grid.permute(0, 2, 4, 1, 3, 5).reshape(n * d * d, h // d, w // d, c)
    out = F.conv2d(phases.permute(0, 3, 1, 2), weight, bias, padding=1, groups=c)
    grid = out.permute(0, 2, 3, 1).reshape(n, d, d, h // d, w // d, c)
    return grid.permute(0, 3, 1, 4, 2, 5).reshape(n, h, w, c).permute(0, 3, 1, 2)
