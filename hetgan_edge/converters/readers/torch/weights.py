"""A network from a user's Python file or a published checkpoint. No weights file runs code."""

import ast
import runpy
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.models.catalogue import Arguments, class_reference

# `KEY=VALUE` texts, or the keywords themselves.

# Where training scripts keep the weights, with an average before the plain ones.
WRAPPERS = ("params_ema", "params", "state_dict", "model_state_dict", "model", "net")
PREFIXES = ("module.", "_orig_mod.")
NAMES_SHOWN = 3


def build_module(reference: object, arguments: Arguments, weights: str | Path | None) -> nn.Module:
    """Runs the file that the user has named, with its folder on the path, as Python would."""
    if not (found := class_reference(reference)):
        raise InputError(f"{reference}: must name a class in a Python file, as net.py:Net does")
    (path, name), keywords, before = found, _keywords(arguments), list(sys.path)
    state = None if weights is None else read_state(Path(weights))
    sys.path.insert(0, str(path.absolute().parent))
    try:
        with blaming(path, "cannot be run"):
            names = runpy.run_path(str(path), run_name=path.stem)
        if not callable(names.get(name)):
            known = [k for k, v in names.items() if getattr(v, "__module__", "") == path.stem]
            raise InputError(f"{path}: defines no {name}, only {', '.join(known) or 'imports'}")
        with blaming(reference, "cannot be built; give its arguments as --arg KEY=VALUE"):
            module = names[name](**keywords)
    finally:
        sys.path[:] = before
    if not isinstance(module, nn.Module):
        raise InputError(f"{reference}: gives a {type(module).__name__}, not a torch.nn.Module")
    if state is not None:
        load_state(module, state, weights)
    return module


def _keywords(arguments: Arguments) -> dict[str, Any]:
    """A value is a Python literal, `true` or `false`, or else text."""
    if isinstance(arguments, Mapping):
        return dict(arguments)
    keywords = {}
    for argument in [arguments] if isinstance(arguments, str) else arguments:
        key, equals, text = argument.partition("=")
        if not (equals and key.isidentifier()):
            raise InputError(f"--arg must be KEY=VALUE, not {argument!r}")
        try:
            keywords[key] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            keywords[key] = {"true": True, "false": False}.get(text, text)
    return keywords


def read_state(path: Path) -> dict[str, Tensor]:
    """A checkpoint's weights, out of whatever a training script wrapped them in."""
    with blaming(path, "not a readable checkpoint"):
        try:
            if path.suffix.lower() == ".safetensors":
                state: Any = safetensors.torch.load_file(path)
            else:
                with path.open("rb") as file:  # A TorchScript archive is refused, not run.
                    state = torch.load(file, "cpu", weights_only=True)
        except UnpicklingError as error:
            raise InputError(
                f"{path}: is damaged, or holds Python objects, and loading those could run code; "
                "save only the weights, with torch.save(model.state_dict(), ...)"
            ) from error
    while isinstance(state, Mapping):
        inner = [key for key in WRAPPERS if isinstance(state.get(key), Mapping)]
        if not inner:
            break
        state = state[inner[0]]
    if not (isinstance(state, Mapping) and state and all(map(torch.is_tensor, state.values()))):
        raise InputError(f"{path}: holds no state dict, by itself or under {', '.join(WRAPPERS)}")
    return dict(state)


def load_state(module: nn.Module, state: dict[str, Tensor], source: object) -> None:
    """Every weight must fit, since one left at random would go unnoticed."""
    own = module.state_dict()
    while not state.keys() & own.keys():
        common = [prefix for prefix in PREFIXES if all(key.startswith(prefix) for key in state)]
        if not common:
            break
        state = {key.removeprefix(common[0]): value for key, value in state.items()}
    faults = {
        "it lacks": [k for k in own if k not in state and not k.endswith("num_batches_tracked")],
        "the network has no": [key for key in state if key not in own],
        "it has other shapes for": [
            k for k in own if k in state and own[k].shape != state[k].shape
        ],
    }
    said = [
        f"{fault} {', '.join(keys[:NAMES_SHOWN])}{' and more' * (len(keys) > NAMES_SHOWN)}"
        for fault, keys in faults.items()
        if keys
    ]
    if said:
        raise InputError(f"{source}: does not fit the network ({'; '.join(said)}); check --arg")
    module.load_state_dict(state, strict=False)


class Published(nn.Module):
    """A checkpoint of an architecture that spandrel knows, from 0 to 1 and RGB at both ends."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        advice = f"name its class: hetgan-edge convert net.py:Net --weights {path}"
        if not find_spec("spandrel"):
            raise InputError(
                f"{path}: holds only weights, so {advice}. For a published architecture, "
                'pip install ".[spandrel]" in a clone of hetgan-edge is enough'
            )
        import spandrel

        state = spandrel.canonicalize_state_dict(read_state(path))
        with blaming(path, f"spandrel does not know its architecture, so {advice}"):
            descriptor = spandrel.ModelLoader().load_from_state_dict(state)
        if not isinstance(descriptor, spandrel.ImageModelDescriptor):
            raise InputError(f"{path}: is for inpainting, which needs a mask")
        self.model, self.channels = descriptor.model, descriptor.input_channels
        self.multiple = descriptor.size_requirements.multiple_of
        self.enlarges = descriptor.scale > 1
        # The descriptor's own call runs in inference mode, which no exporter can trace.
        self._call = descriptor._call_fn

    def forward(self, image: Tensor) -> Tensor:
        output: Tensor = self._call(self.model, image)
        return output
