"""Finding a model by name or path, and reading its card, without importing torch."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors import safe_open

from hetgan_edge.cards import CARD_KEY, WeightsCard, decode_card
from hetgan_edge.errors import InputError, blaming

BUNDLED = Path(__file__).parent / "bundled"
SUFFIXES = (".safetensors", ".onnx", ".tflite")
# What only `convert` reads, besides a SavedModel's folder.
SOURCE_SUFFIXES = (".pt2", ".keras", ".h5", ".hdf5")
PICKLE_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl", ".bin")

# For the class in `net.py:Class`: keywords, or `KEY=VALUE` for each.
Arguments = Sequence[str] | Mapping[str, Any]


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.safetensors"))


def is_bundled(model: object) -> bool:
    """Only a string can be a name; a `Path` is always a file."""
    return isinstance(model, str) and model in bundled_names()


def bundled_int8(name: str) -> Path:
    return BUNDLED / f"{name}.int8.tflite"


def class_reference(model: object) -> tuple[Path, str] | None:
    """The file and the name in it, if `model` is `FILE.py:NAME`."""
    found = isinstance(model, str | Path) and re.fullmatch(r"(.+\.py):(\w+)", str(model))
    return (Path(found[1]), found[2]) if found else None


def locate(model: str | Path, to_convert: bool = False) -> Path:
    """The weights of a bundled name, or else the model file that `model` names."""
    if is_bundled(model):
        return BUNDLED / f"{model}.safetensors"
    path = Path(model)
    with blaming(model, "cannot read"):
        if not path.exists():
            names = ", ".join(bundled_names())
            raise InputError(f"{model}: no such file, and not a bundled model ({names})")
        suffix = path.suffix.lower() if path.is_file() else ""
        is_source = suffix in SOURCE_SUFFIXES or (path / "saved_model.pb").is_file()
    is_source = is_source or suffix in PICKLE_SUFFIXES
    if is_source and not to_convert:
        raise InputError(f"{model}: cannot be run as it is; convert it first")
    if not is_source and suffix not in SUFFIXES:
        expected = ", ".join(SUFFIXES + (".pth", *SOURCE_SUFFIXES) * to_convert)
        raise InputError(f"{model}: not a model file; expected {expected}")
    return path


def has_card(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors" and CARD_KEY in _metadata(path)


def _metadata(path: Path) -> dict[str, str]:
    with blaming(path, "not a readable checkpoint"), safe_open(path, "numpy") as file:
        return file.metadata() or {}


def read_weights_card(path: Path) -> WeightsCard:
    if CARD_KEY not in (metadata := _metadata(path)):
        raise InputError(
            f"{path}: has no card, so `hetgan-edge train` did not write it; convert it first, "
            "with --weights and its class"
        )
    return WeightsCard.parse(decode_card(metadata[CARD_KEY], path), path)


def list_models() -> list[WeightsCard]:
    """The cards of the bundled models."""
    return [read_weights_card(locate(name)) for name in bundled_names()]
