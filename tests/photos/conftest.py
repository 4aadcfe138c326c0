import onnx
import pytest
from torch import nn

from tests.support import export, smoother


@pytest.fixture(scope="session")
def upscaler(tmp_path_factory):
    """Smooths, and then doubles each side."""
    path = tmp_path_factory.mktemp("upscaler") / "double.onnx"
    onnx.save(export(nn.Sequential(smoother(), nn.Upsample(scale_factor=2, mode="bilinear"))), path)
    return path
