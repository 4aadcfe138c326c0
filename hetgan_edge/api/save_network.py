"""`save_network`: the inverse of `load_network`."""

from pathlib import Path

from torch import nn

from hetgan_edge.cards import WeightsCard, check_name
from hetgan_edge.errors import InputError
from hetgan_edge.models.weights import build_network, loaded_card, serialise_weights
from hetgan_edge.options import Sigma, given_noise
from hetgan_edge.outputs import as_path, write_files
from hetgan_edge.training.own_network import measure_layout


def save_network(network: nn.Module, path: str | Path, *, sigma: Sigma | None = None) -> Path:
    """Write a `.safetensors` checkpoint, which takes its file's name.

    A network from `load_network` keeps its card, less the scores if its weights have changed. Any
    other gets a card that names its class. `sigma` states the noise that it is now for.
    """
    path = as_path(path, "path")
    if path.suffix.lower() != ".safetensors":
        raise InputError(f"{path}: a checkpoint's name must end in .safetensors")
    if not isinstance(network, nn.Module):
        raise InputError(f"a network must be a module, not a {type(network).__name__}")
    name, weights = check_name(path.stem, path), network.state_dict()
    if not all(value.isfinite().all() for value in weights.values()):
        raise InputError(f"{path}: was not written, since the network has NaN or infinite weights")
    card = loaded_card(network)
    if card is None or _shapes(build_network(card.layout)) != _shapes(network):
        layout = measure_layout(network, type(network).__name__)
        training = card.training if card else None
        card = WeightsCard(name=name, layout=layout, noise=None, training=training)
    card = card.model_copy(update={"name": name, "noise": given_noise(sigma) or card.noise})
    write_files({path: serialise_weights(network, card)})
    return path


def _shapes(network: nn.Module) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in network.state_dict().items()}
