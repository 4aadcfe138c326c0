"""The training loop that QAT's two stages share."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.backends import cudnn

from hetgan_edge.graph import execute
from hetgan_edge.graph.geometry import macs_per_pixel
from hetgan_edge.graph.ir import Array, Conv, Graph, Node

# A step's number, to noisy patches and what should become of them.
Batches = Callable[[int], tuple[Tensor, Tensor]]


# A network of fewer multiplications a pixel than this gets more steps in the same time.
USUAL_MACS, MOST_TIMES_THE_STEPS = 300_000, 3
# However little an operator multiplies, it takes as long to train as this many.
MACS_AN_OPERATOR = 1500
# About how many pixels a step sees, and the least share of the steps if each sees many more.
USUAL_PIXELS, LEAST_SHARE = 5000, 1 / 5


def steps_for(graph: Graph, least: int) -> int:
    work = max(macs_per_pixel(graph), MACS_AN_OPERATOR * len(graph.nodes))
    times = min(max(USUAL_MACS / work, 1), MOST_TIMES_THE_STEPS)
    if graph.size:  # Each step is of a whole tile.
        times *= min(max(USUAL_PIXELS / math.prod(graph.size), LEAST_SHARE), 1)
    return max(round(least * times), 1)


def training_device() -> torch.device:
    """CUDA if there is one. MPS lacks the learnable fake quantizers."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def placed(values: Array | Tensor) -> Tensor:
    """A copy on the training device."""
    return torch.as_tensor(values).detach().to(training_device(), copy=True)


def simulate_with(
    graph: Graph,
    images: Tensor,
    layers: Mapping[str, tuple[Tensor, Tensor]],
    rounded: execute.Rounding | None = None,
) -> Tensor:
    """The output with these kernels and biases in place of those convolutions' own."""

    def operate(node: Node, inputs: list[Tensor]) -> Tensor:
        if isinstance(node.op, Conv) and node.output in layers:
            return execute.convolve(node.op, inputs[0], *layers[node.output])
        return execute.apply(node.op, inputs, images.shape[2:])

    return execute.simulate(graph, images, operate, rounded or execute.fake_quantizer(graph))


def descend(
    network: Callable[[Tensor], Tensor],
    optimiser: torch.optim.Optimizer,
    batches: Batches,
    steps: int,
    before_step: Callable[[float], None],
    warmup: int = 1,
) -> None:
    """The rates rise for `warmup` steps, and end at zero. `before_step` is told the share done."""
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warmup, 1) * (1 - step / steps)
    )
    parameters = [each for group in optimiser.param_groups for each in group["params"]]
    for step in range(steps):
        before_step(step / steps)
        noisy, expected = (images.to(training_device()) for images in batches(step))
        optimiser.zero_grad()
        # TF32's error would be a good part of an int8 step.
        with torch.enable_grad(), cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            errors = (network(noisy) - expected) * 255
            # The logarithm weights patches as PSNR does: an error on a flat one costs the most.
            torch.autograd.backward(errors.square().mean((1, 2, 3)).add(0.1).log().mean())
        # One gradient that is not finite would turn every parameter into NaN.
        for gradient in (each.grad for each in parameters if each.grad is not None):
            gradient.nan_to_num_(0.0, 0.0, 0.0)
        optimiser.step()
        schedule.step()
