"""Networks to and from `.safetensors` files, which hold no code."""

import hashlib
from pathlib import Path

import safetensors.torch
from torch import nn

from hetgan_edge.cards import CARD_KEY, Layout, OwnLayout, WeightsCard
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.dense import DenseNetwork
from hetgan_edge.models.edge import Edge
from hetgan_edge.models.hetgan import HetGAN

FAMILIES: dict[str, type[nn.Module]] = {"hetgan": HetGAN, "dense": DenseNetwork, "edge": Edge}


def build_network(layout: Layout) -> nn.Module:
    return FAMILIES[layout.family](**layout.model_dump(exclude={"family"}))


def serialise_weights(network: nn.Module, card: WeightsCard) -> bytes:
    # Layers may share weights, which safetensors takes only as copies.
    tensors = {
        name: value.cpu().contiguous().clone() for name, value in network.state_dict().items()
    }
    return safetensors.torch.save(tensors, {CARD_KEY: card.model_dump_json()})


def load_network(model: str | Path) -> nn.Module:
    """A bundled model or a checkpoint, as a PyTorch module in evaluation mode."""
    path = locate(model)
    card = read_weights_card(path)
    if isinstance(layout := card.layout, OwnLayout):
        raise InputError(
            f"{path}: holds only the weights of your class, so convert it first: "
            f"hetgan-edge convert net.py:{layout.name} --weights {path}"
        )
    network = build_network(layout)
    with blaming(path, "its weights do not fit its card"):
        tensors = safetensors.torch.load_file(path)
        network.load_state_dict(tensors)
    for name, value in tensors.items():
        if not value.isfinite().all():
            raise InputError(f"{path}: {name} holds NaN or infinite weights")
    vars(network)[CARD_KEY] = card, _digest(network)
    return network.eval()


def loaded_card(network: nn.Module) -> WeightsCard | None:
    """The card that `load_network` read. Its scores hold only for the weights that came with it."""
    card: WeightsCard | None
    card, digest = vars(network).get(CARD_KEY, (None, None))
    return card.model_copy(update={"scores": {}}) if card and digest != _digest(network) else card


def _digest(network: nn.Module) -> str:
    tensors = (value.float().numpy(force=True).tobytes() for value in network.state_dict().values())
    return hashlib.sha256(b"".join(tensors)).hexdigest()
