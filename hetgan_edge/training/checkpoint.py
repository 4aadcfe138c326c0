"""The state that `--resume` needs, in one safetensors file."""

import warnings
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor, nn

from hetgan_edge.cards import CARD_KEY, WeightsCard, decode_card
from hetgan_edge.errors import blaming
from hetgan_edge.records import Record
from hetgan_edge.training.learner import Learner

STATE_KEY = "hetgan_edge_state"


class Position(Record):
    """How far a run is. Patches are a function of `step`, so this is its random state too."""

    format: Literal[1] = 1
    data: str  # a digest of the images' names and sizes
    minutes: float | None = None  # the run's length, if it is set by time rather than steps
    psnr_before: float | None = None  # the held-out score of a fine-tune's starting weights
    stage: int = 0
    stage_step: int = 0
    stage_seconds: float = 0.0
    step: int = 0
    pixels: int = 0
    seconds: float = 0.0


def serialise_state(learner: Learner, position: Position, card: WeightsCard) -> bytes:
    tensors: dict[str, Tensor] = {}
    for part, module in learner.modules.items():
        tensors |= {f"{part}/weights/{name}": value for name, value in module.state_dict().items()}
        for index, state in learner.optimisers[part].state_dict()["state"].items():
            tensors |= {f"{part}/{index}/{key}": torch.as_tensor(v) for key, v in state.items()}
    metadata = {STATE_KEY: position.model_dump_json(), CARD_KEY: card.model_dump_json()}
    copies = {name: value.cpu().contiguous().clone() for name, value in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def read_position(path: Path) -> Position:
    with blaming(path, "cannot resume from it"), safe_open(path, "pt") as file:
        return Position.parse(decode_card(file.metadata()[STATE_KEY], path), path)


def _read_groups(path: Path) -> dict[str, dict[str, dict[str, Tensor]]]:
    groups: dict[str, dict[str, dict[str, Tensor]]] = {}
    for name, value in safetensors.torch.load(path.read_bytes()).items():
        part, group, key = name.split("/")
        groups.setdefault(part, {}).setdefault(group, {})[key] = value
    return groups


def restore_network(network: nn.Module, path: Path) -> None:
    with blaming(path, "cannot resume from it"):
        network.load_state_dict(_read_groups(path)["network"]["weights"])


def restore_state(learner: Learner, path: Path) -> None:
    with blaming(path, "cannot resume from it"), warnings.catch_warnings():
        # The state has its parameters' type, so it is the same whether or not it is cast.
        warnings.filterwarnings("ignore", "Optimizer.load_state_dict .* casts", FutureWarning)
        groups = _read_groups(path)
        for part, module in learner.modules.items():
            module.load_state_dict(groups[part].pop("weights"))
            optimiser = learner.optimisers[part]
            state = {int(index): values for index, values in groups[part].items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
