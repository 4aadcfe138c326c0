"""A PyTorch module as a `Graph`, by way of ONNX."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from hetgan_edge.converters.readers.onnx.file import with_one_output
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.converters.readers.outputs import Pick, chosen
from hetgan_edge.converters.readers.refusals import already_quantized, require_small
from hetgan_edge.converters.readers.torch.exporters import export_onnx
from hetgan_edge.errors import InputError, blaming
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


@dataclass(frozen=True)
class Caller:
    """How to call a `frozen_copy` with inputs that are stacked as (1, `channels`, H, W).

    A `second` argument is the last channel: one value, or a map. `place` is the picture's among
    its outputs.
    """

    module: nn.Module
    channels: int
    second: Literal["level", "map"] | None = None
    place: int = 0

    @classmethod
    def of(
        cls,
        module: nn.Module,
        source: object,
        pick: Pick | None,
        sizes: Sequence[Pair],
        channels: int | None,
    ) -> "Caller":
        """By the first usual count of channels that it runs on, or else its first layer's."""
        layers = (part.in_channels for part in module.modules() if isinstance(part, nn.Conv2d))
        parameters = inspect.signature(module.forward).parameters.values()
        two = (
            sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 2
        )
        seconds: tuple[Any, ...] = ("level", "map") if two else (None,)
        failures = []
        counts = [channels] if channels else (3, 1, 4, 2, *islice(layers, 1))
        for count, second, size in product(counts, seconds, sizes):
            caller = cls(module, count + two, second)
            try:
                with blaming(source, "cannot be called with an image, or with that and its noise"):
                    outputs = caller._outputs(torch.zeros(1, caller.channels, *size))
            except InputError as error:
                failures.append(error)
                continue
            shapes = {name: output.shape or (1,) for name, output in outputs.items()}
            return replace(caller, place=chosen(shapes, pick, source))
        raise failures[0]

    def __call__(self, stacked: Tensor) -> Tensor:
        return list(self._outputs(stacked).values())[self.place]

    def read(self, source: object, size: Pair) -> Graph:
        model = export_onnx(
            self.module, self._arguments(torch.zeros(1, self.channels, *size)), source
        )
        return read_onnx(
            with_one_output(model, str(model.graph.output[self.place].name), source), source
        )

    def _arguments(self, stacked: Tensor) -> tuple[Tensor, ...]:
        if not self.second:
            return (stacked.clone(),)
        last = stacked[:, -1:] if self.second == "map" else stacked[:, -1:, :1, :1]
        return stacked[:, :-1].clone(), last.clone()

    @torch.no_grad()
    def _outputs(self, stacked: Tensor) -> dict[str, Tensor]:
        """Each tensor that it gives, by its key or its place."""
        found = _tensors(self.module(*self._arguments(stacked)))
        if not found:
            raise TypeError("it returns no tensor")
        return {key or str(place): tensor for place, (key, tensor) in enumerate(found)}


def _tensors(value: object, key: str = "") -> list[tuple[str, Tensor]]:
    if isinstance(value, Mapping):
        return [found for name, part in value.items() for found in _tensors(part, str(name))]
    if isinstance(value, list | tuple):
        return [
            (key and f"{key}.{i}", x) for i, part in enumerate(value) for _, x in _tensors(part)
        ]
    return [(key, value)] if isinstance(value, Tensor) else []
