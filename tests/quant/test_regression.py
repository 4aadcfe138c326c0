from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import execute
from hetgan_edge.quant.regression import refit
from tests.support import export


@pytest.mark.parametrize("shape", [(2, 2, 0, 0), (3, 2, 1, 1), (4, 2, 1, 0), (9, 3, 4, 2)])
def test_a_transposed_convolution_is_recovered_from_its_output(shape):
    torch.manual_seed(0)
    (node,) = read_onnx(export(nn.ConvTranspose2d(3, 3, *shape, bias=False)), "m").nodes
    inputs = torch.randn(4, 3, 24, 24)
    target = execute.apply(node.op, [inputs], (24, 24))
    blank = replace(node.op, weight=np.zeros_like(node.op.weight))
    fitted, _ = refit(blank, inputs, target, 1e-6, 4096)
    np.testing.assert_allclose(fitted.weight, node.op.weight, atol=1e-4)
