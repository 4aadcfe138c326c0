"""A PyTorch module as a `Graph`, by way of ONNX."""

import logging
import warnings

import torch
from torch import nn

from hetgan_edge.converters.onnx_reader import PROBE_SIZE, read_onnx
from hetgan_edge.errors import blaming
from hetgan_edge.graph.ir import Graph, Pair


def read_module(module: nn.Module, source: object, size: Pair = PROBE_SIZE) -> Graph:
    """The graph of a CPU module, in evaluation mode, that maps (1, C, H, W) to the same."""
    with blaming(source, "PyTorch could not export it"), warnings.catch_warnings():
        # The exporter warns of its own deprecations, and that torchvision is missing.
        warnings.simplefilter("ignore")
        logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
        example = torch.zeros(1, _channels(module), *size)
        program = torch.onnx.export(module, (example,), dynamo=True, optimize=False, verbose=False)
        assert program is not None
    return read_onnx(program.model_proto, source)


@torch.no_grad()
def _channels(module: nn.Module) -> int:
    try:
        module(torch.zeros(1, 3, 96, 96))
    except RuntimeError:
        return 1
    return 3
