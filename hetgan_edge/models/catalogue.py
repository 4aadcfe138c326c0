"""Finding a model by name or path, and reading its card, without importing torch."""

from pathlib import Path

from safetensors import safe_open

from hetgan_edge.cards import CARD_KEY, WeightsCard, decode_card
from hetgan_edge.errors import InputError, blaming

BUNDLED = Path(__file__).parent / "bundled"
SUFFIXES = (".safetensors", ".onnx", ".tflite")


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.safetensors"))


def is_bundled(model: object) -> bool:
    """Only a string can be a name; a `Path` is always a file."""
    return isinstance(model, str) and model in bundled_names()


def bundled_int8(name: str) -> Path:
    return BUNDLED / f"{name}.int8.tflite"


def locate(model: str | Path) -> Path:
    """The weights of a bundled name, or else the model file that `model` names."""
    if is_bundled(model):
        return BUNDLED / f"{model}.safetensors"
    path = Path(model)
    with blaming(model, "cannot read"):
        if not path.exists():
            names = ", ".join(bundled_names())
            raise InputError(f"{model}: no such file, and not a bundled model ({names})")
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{model}: not a model file; expected {', '.join(SUFFIXES)}")
    return path


def read_weights_card(path: Path) -> WeightsCard:
    with blaming(path, "not a readable checkpoint"), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    if CARD_KEY not in metadata:
        raise InputError(f"{path}: has no card, so it was not written by `hetgan-edge train`")
    return WeightsCard.parse(decode_card(metadata[CARD_KEY], path), path)


def list_models() -> list[WeightsCard]:
    """The cards of the bundled models."""
    return [read_weights_card(locate(name)) for name in bundled_names()]
