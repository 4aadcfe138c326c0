"""A PyTorch module as a `Graph`, by way of ONNX."""

import copy
import inspect
import logging
import warnings
from contextlib import suppress
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.converters.readers.refusals import already_quantized, require_small
from hetgan_edge.errors import blaming
from hetgan_edge.graph.ir import Graph, Pair


def frozen_copy(module: nn.Module, source: object) -> nn.Module:
    """A float32 copy on the CPU, in evaluation mode."""
    require_small(sum(value.numel() for value in module.parameters()), source)
    kinds = (kind.__name__ for part in module.modules() for kind in type(part).__mro__)
    if any("FakeQuant" in kind for kind in kinds):
        raise already_quantized(source)
    with blaming(source, "cannot be copied to the CPU"):
        # The older weight_norm and spectral_norm leave computed tensors, which cannot be copied.
        held = (value for part in module.modules() for value in vars(part).values())
        computed = {id(v): v.detach().clone() for v in held if torch.is_tensor(v) and not v.is_leaf}
        module = copy.deepcopy(module, computed).to("cpu", torch.float32).eval()
        for part in module.modules():
            for key, hook in list(part._forward_pre_hooks.items()):
                if isinstance(hook, WeightNorm | SpectralNorm):
                    hook.remove(part)
                    del part._forward_pre_hooks[key]
    return module


def read_module(module: nn.Module, source: object, channels: int, size: Pair) -> Graph:
    """The graph of a `frozen_copy` that takes (1, `channels`, H, W), as traced at `size`."""
    with blaming(source, "PyTorch could not export it"), warnings.catch_warnings():
        # The exporter warns of its own deprecations, and that torchvision is missing.
        warnings.simplefilter("ignore")
        logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
        example = arguments(module, torch.zeros(1, channels, *size))
        program = torch.onnx.export(module, example, dynamo=True, optimize=False, verbose=False)
        assert program is not None
    return read_onnx(program.model_proto, source)


def arguments(module: nn.Module, stacked: Tensor) -> tuple[Tensor, ...]:
    """What to call `module` with. A second argument is one value, from the last channel."""
    if _takes_level(module):
        return stacked[:, :-1].clone(), stacked[:, -1:, :1, :1].clone()
    return (stacked,)


def _takes_level(module: nn.Module) -> bool:
    parameters = inspect.signature(module.forward).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 2


@torch.no_grad()
def input_channels(module: nn.Module) -> int:
    """Of all its inputs together: the first usual count that it runs on, or its first layer's."""
    layers = (part.in_channels for part in module.modules() if isinstance(part, nn.Conv2d))
    level = _takes_level(module)
    for channels in (3, 1, 4, 2, *islice(layers, 1)):
        with suppress(RuntimeError):
            module(*arguments(module, torch.zeros(1, channels + level, 96, 96)))
            return channels + level
    return 1 + level
