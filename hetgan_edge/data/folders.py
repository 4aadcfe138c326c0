"""Data folders: clean images, or `noisy/` and `clean/` with matching names."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.images.find import find_images
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_pixels, read_size


@dataclass(frozen=True)
class Sample:
    """A clean image on disk, with its noisy partner if it has one."""

    name: str
    size: tuple[int, int]
    clean: Path
    noisy: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.clean] if self.noisy is None else [self.clean, self.noisy]

    def read(self, channels: int) -> list[Pixels]:
        """The clean image and then, for a pair, the noisy one."""
        return [read_pixels(path, channels) for path in self.paths]


def list_samples(folder: Path) -> list[Sample]:
    """Every sample under `folder`, in name order, checked from the files' headers."""
    halves = {p.name.lower(): p for p in folder.glob("*") if p.is_dir()}
    if not {"noisy", "clean"} <= halves.keys():
        if "noisy" in halves:
            raise InputError(f"{folder}: has a noisy/ folder but no clean/ beside it")
        return [
            Sample(path.relative_to(folder).as_posix(), read_size(path), path)
            for path in find_images(folder)
        ]
    clean, noisy = _by_name(halves["clean"]), _by_name(halves["noisy"])
    for name in sorted(clean.keys() ^ noisy.keys()):
        path, other = (clean[name], "noisy") if name in clean else (noisy[name], "clean")
        raise InputError(f"{path}: has no partner in {halves[other]}")
    return [_pair(path, noisy[name], halves["clean"]) for name, path in sorted(clean.items())]


def _by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in find_images(folder):
        # macOS stores accents decomposed, so two copies of a name can differ in bytes.
        name = unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix())
        if found.setdefault(name.casefold(), path) != path:
            raise InputError(f"{path}: has the same name as {found[name.casefold()].name}")
    return found


def _pair(clean: Path, noisy: Path, root: Path) -> Sample:
    (height, width), other = read_size(clean), read_size(noisy)
    if other != (height, width):
        raise InputError(f"{noisy}: is {other[1]}x{other[0]}, but {clean} is {width}x{height}")
    return Sample(clean.relative_to(root).as_posix(), (height, width), clean, noisy)
