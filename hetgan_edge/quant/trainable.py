"""A quantized graph as a module, for users to train in their own loops."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from hetgan_edge.errors import InputError
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.saturation import room
from hetgan_edge.quant.descent import simulate_with

# A bias keeps to this many steps, which leaves its 32 bits room for the products' sum.
MOST_BIAS_STEPS = 2.0**30


def _on_grid(values: Tensor, scale: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    """Gradients pass straight through, even past the limits, so that a weight can come back."""
    steps = (values.detach() / scale).round().clamp(low, high)  # type: ignore[arg-type]
    return steps * scale + (values - values.detach())


class _Layer(nn.Module):
    """Its parameters have the float layer's units, so that usual learning rates suit them."""

    scale: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, op: ir.Conv, input_scale: float, pair_limit: bool) -> None:
        super().__init__()
        assert op.weight_scale is not None
        self.weight, self.bias = (nn.Parameter(torch.tensor(x)) for x in (op.weight, op.bias))
        self.input_scale = input_scale
        low, high = room(op, op.integers().astype(np.float32), pair_limit)
        for name, values in {"scale": op.weight_scale, "low": low, "high": high}.items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self) -> tuple[Tensor, Tensor]:
        weight = _on_grid(self.weight, self.scale[:, None, None, None], self.low, self.high)
        limits = -MOST_BIAS_STEPS, MOST_BIAS_STEPS
        return weight, _on_grid(self.bias, self.scale * self.input_scale, *limits)


class Trainable(nn.Module):
    """Rounds as the int8 files do, in training and evaluation alike. Tensors are NCHW.

    Its parameters are the integer convolutions' weights and biases. Activations keep their ranges.
    """

    def __init__(self, graph: ir.Graph) -> None:
        super().__init__()
        self._start = graph
        self._convs = {
            node.output: node.op
            for node in graph.nodes
            if isinstance(node.op, ir.Conv) and node.integer and not node.frozen
        }
        self.layers = nn.ModuleList(
            _Layer(op, graph.qparams[graph.producers[name].inputs[0]].scale, graph.pair_limit)
            for name, op in self._convs.items()
        )

    def forward(self, image: Tensor, *others: Tensor) -> Tensor:
        """Further inputs, such as a noise level, are broadcast against the image."""
        graph, (count, _, height, width) = self._start, image.shape
        planes = (x.reshape(-1, 1, 1, 1) if x.ndim < 2 else x for x in others)
        stacked = torch.cat([image, *(x.expand(count, -1, height, width) for x in planes)], 1)
        if stacked.shape[1] != graph.signature.stacked[0] or not graph.sizes((height, width)):
            raise InputError(
                f"the model maps {graph.signature}, and does not run on {list(stacked.shape)}; its "
                "stride must divide the sides, and a model of one size takes only that"
            )
        # Half precision's error would be several int8 steps.
        with torch.autocast(image.device.type, enabled=False):
            stacked = stacked.float()
            if not graph.deep:
                stacked = execute.fake_quantize(stacked, ir.PIXEL_QPARAMS)
            return simulate_with(graph, stacked, self._kernels())

    def _kernels(self) -> dict[str, tuple[Tensor, Tensor]]:
        return {name: layer() for name, layer in zip(self._convs, self.layers, strict=True)}

    @torch.no_grad()
    def trained(self) -> ir.Graph:
        """The graph with the integers that `forward` now uses."""
        ops = {}
        for name, tensors in self._kernels().items():
            weight, bias = (each.numpy(force=True) for each in tensors)
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError("training left NaN or infinite weights; lower the learning rate")
            ops[name] = replace(self._convs[name], weight=weight, bias=bias)
        return self._start.with_ops(ops)
