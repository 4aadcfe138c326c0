"""The files of `convert --web`. The page reads the card itself, so nothing is templated."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.outputs import require_writable
from hetgan_edge.web.litert_js import MEMBERS, runtime_files
from hetgan_edge.web.resizing import size_changes

STATIC = Path(__file__).parent / "static"
INDEX, CARD, MODEL, SIZES = "index.html", "model.json", "model.tflite", "model.sizes.json"
# How a folder is known to hold an earlier page, which may be replaced.
MARK = b'<meta name="generator" content="hetgan-edge"'


@dataclass(frozen=True)
class Page:
    """A page that lacks only its model."""

    folder: Path
    runtime: dict[str, bytes] = field(repr=False)

    @property
    def index(self) -> Path:
        return self.folder / INDEX

    @property
    def paths(self) -> list[Path]:
        return _paths(self.folder)

    def files(self, card: FileCard, model: bytes) -> dict[Path, bytes]:
        """Everything to write, for a `.tflite` file that takes and gives floats."""
        contents = {path.name: path.read_bytes() for path in _static()} | self.runtime
        contents |= {CARD: (card.model_dump_json(indent=2) + "\n").encode(), MODEL: model}
        contents[SIZES] = json.dumps(size_changes(model, card)).encode()
        return {self.folder / name: data for name, data in contents.items()}


def prepare_page(folder: Path) -> Page:
    """Do all that can fail, so that it fails before a model is converted."""
    require_writable(folder)
    with blaming(folder, "cannot read"):
        taken = [path for path in _paths(folder) if path.exists()]
        ours = folder / INDEX in taken and MARK in (folder / INDEX).read_bytes()
    if taken and not ours:
        raise InputError(
            f"{taken[0]}: exists, and is not from an earlier --web; choose another folder"
        )
    return Page(folder, runtime_files())


def _static() -> list[Path]:
    return sorted(path for path in STATIC.iterdir() if path.suffix in (".html", ".css", ".js"))


def _paths(folder: Path) -> list[Path]:
    names = *(path.name for path in _static()), *MEMBERS, CARD, MODEL, SIZES
    return [folder / name for name in names]
