"""A user's own class as the network that a recipe trains."""

from itertools import product
from typing import Literal

import torch
from torch import nn

from hetgan_edge.cards import OwnLayout
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.training.recipe import Recipe

CHANNELS: tuple[Literal[1, 3], ...] = (3, 1)
STRIDES = (1, 2, 4, 8, 16, 32, 64)


@torch.no_grad()
def measure_layout(network: nn.Module, source: object) -> OwnLayout:
    """By the first channels and least stride at which it maps a batch to one of that shape."""
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InputError(f"{source}: has no weights to train")
    modes, failure = {part: part.training for part in network.modules()}, None
    device = next(network.parameters()).device
    try:
        network.eval()
        for channels, stride in product(CHANNELS, STRIDES):
            side = stride * max(32 // stride + 1, 3)  # An odd multiple.
            batch = torch.zeros(2, channels, side, side, device=device)
            try:
                with blaming(source, "cannot be called with a batch of images"):
                    output = network(batch)
            except InputError as error:
                failure = failure or error
                continue
            if torch.is_tensor(output) and output.shape == batch.shape:
                name = type(network).__name__
                return OwnLayout(family="own", name=name, channels=channels, stride=stride)
    finally:
        for part, training in modes.items():
            part.training = training
    rule = f"{source}: must map a grey or colour batch, NCHW, to one tensor of the same shape"
    raise InputError(f"{rule} ({failure})" if failure else rule)


def fitted(plan: Recipe, layout: OwnLayout) -> Recipe:
    """A bundled recipe without what only our own networks have, and with patches that fit."""
    ours = {"symmetric": False, "rounding_noise": 0.0, "rounding_offset": 0.0, "layers": "all"}
    stages = [
        stage.model_copy(update=ours | {"patch": round_up(stage.patch, layout.stride)})
        for stage in plan.stages
    ]
    return plan.model_copy(update={"stages": stages, "name": layout.name.lower()})
