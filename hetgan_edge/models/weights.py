"""Networks to and from `.safetensors` files, which hold no code."""

from pathlib import Path

import safetensors.torch
from torch import nn

from hetgan_edge.cards import CARD_KEY, Layout, WeightsCard
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.dense import DenseNetwork
from hetgan_edge.models.edge import Edge
from hetgan_edge.models.hetgan import HetGAN

FAMILIES: dict[str, type[nn.Module]] = {"hetgan": HetGAN, "dense": DenseNetwork, "edge": Edge}


def build_network(layout: Layout) -> nn.Module:
    return FAMILIES[layout.family](**layout.model_dump(exclude={"family"}))


def serialise_weights(network: nn.Module, card: WeightsCard) -> bytes:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    return safetensors.torch.save(tensors, {CARD_KEY: card.model_dump_json()})


def load_network(model: str | Path) -> nn.Module:
    """A bundled model or a checkpoint, as a PyTorch module in evaluation mode."""
    path = locate(model)
    network = build_network(read_weights_card(path).layout)
    with blaming(path, "its weights do not fit its card"):
        tensors = safetensors.torch.load_file(path)
        network.load_state_dict(tensors)
    for name, value in tensors.items():
        if not value.isfinite().all():
            raise InputError(f"{path}: {name} holds NaN or infinite weights")
    return network.eval()
