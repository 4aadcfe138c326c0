"""Finding a model by name or path, and reading its card, without importing torch."""

from pathlib import Path

from safetensors import safe_open

from hetgan_edge.cards import CARD_KEY, WeightsCard, decode_card
from hetgan_edge.errors import InputError, blaming

BUNDLED = Path(__file__).parent / "bundled"
SUFFIXES = (".safetensors", ".onnx", ".tflite")
# What only `convert` reads, besides a SavedModel's folder.
SOURCE_SUFFIXES = (".pt2", ".keras", ".h5", ".hdf5")
PICKLE_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl", ".bin")


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.safetensors"))


def is_bundled(model: object) -> bool:
    """Only a string can be a name; a `Path` is always a file."""
    return isinstance(model, str) and model in bundled_names()


def bundled_int8(name: str) -> Path:
    return BUNDLED / f"{name}.int8.tflite"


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
    if suffix in PICKLE_SUFFIXES:
        advice = from_python(f"torch.load({str(path)!r}, weights_only=True)")
        raise InputError(f"{model}: is not loaded, since a pickle can run code. {advice}")
    if is_source and not to_convert:
        raise InputError(f"{model}: cannot be run as it is; convert it first")
    if not is_source and suffix not in SUFFIXES:
        expected = ", ".join(SUFFIXES + SOURCE_SUFFIXES * to_convert)
        raise InputError(f"{model}: not a model file; expected {expected}")
    return path


def from_python(weights: str) -> str:
    """How to convert a state dict, which the expression `weights` gives."""
    return (
        "Weights alone do not say what the network is, so convert its module in Python: "
        f"`model = YourNetwork(); model.load_state_dict({weights})`, "
        "then `hetgan_edge.convert(model, 'int8')`"
    )


def read_weights_card(path: Path) -> WeightsCard:
    with blaming(path, "not a readable checkpoint"), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    if CARD_KEY not in metadata:
        advice = from_python(f"safetensors.torch.load_file({str(path)!r})")
        raise InputError(f"{path}: has no card, so `hetgan-edge train` did not write it. {advice}")
    return WeightsCard.parse(decode_card(metadata[CARD_KEY], path), path)


def list_models() -> list[WeightsCard]:
    """The cards of the bundled models."""
    return [read_weights_card(locate(name)) for name in bundled_names()]
