"""Data folders: clean images, or noisy and clean pairs as data sets ship them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hetgan_edge.data.noise_floor import differ_in_noise, same_scene
from hetgan_edge.data.pair_names import (
    Match,
    Name,
    find_matches,
    folded,
    look_alikes,
    named_as_noisy,
    parse_name,
    role,
)
from hetgan_edge.errors import InputError
from hetgan_edge.images.find import find_images, is_dng
from hetgan_edge.images.pixels import Pixels, white
from hetgan_edge.images.read import read_photo, read_pixels, read_size

HOW_TO_PAIR = "a pair's paths must differ only in words such as noisy and clean"
# Images are decoded only where names leave a doubt, and then only a few.
MOST_COMPARED = 3


@dataclass(frozen=True)
class Sample:
    """A clean image on disk, with its noisy partner if it has one.

    `size` is the clean image's, and `scale` times its partner's, or else `scale` is 0.
    """

    name: str
    size: tuple[int, int]
    clean: Path
    noisy: Path | None = None
    scale: int = field(default=1, kw_only=True)

    @property
    def paths(self) -> list[Path]:
        return [self.clean] if self.noisy is None else [self.clean, self.noisy]

    def read(self, channels: int) -> list[Pixels]:
        """The clean image and then, for a pair, the noisy one."""
        return [read_planes(path, channels) for path in self.paths]


def read_planes(path: Path, channels: int) -> Pixels:
    """Grey or RGB pixels, and alpha too if `channels` is 2 or 4."""
    if channels % 2:
        return read_pixels(path, channels)
    colour, alpha = read_pixels(path, channels - 1), read_photo(path).alpha
    opaque = np.full_like(colour[..., :1], white(colour.dtype))
    return np.dstack([colour, opaque if alpha is None else alpha])


def list_samples(folder: Path, scaled: bool = False) -> list[Sample]:
    """Every sample under `folder`, in name order. All are pairs, or none is.

    If `scaled`, a pair's clean image may be a whole number of times as large as its partner.
    """
    samples = _samples(folder)
    for sample in samples:
        if sample.noisy and not (sample.scale == 1 or (scaled and sample.scale)):
            (height, width), other = sample.size, read_size(sample.noisy)
            raise InputError(
                f"{sample.noisy}: is {other[1]}x{other[0]}, but {sample.clean} is {width}x{height}"
            )
    return samples


def _samples(folder: Path) -> list[Sample]:
    halves = {role(p): p for p in folder.glob("*") if p.is_dir()}
    if {"noisy", "clean"} <= halves.keys():
        return _in_halves(folder, halves["clean"], halves["noisy"])
    names = _names(folder, find_images(folder))
    matches = find_matches(names)
    if _are_meant(matches, len(names)):
        return _paired(folder, names, matches)
    if "noisy" in halves:
        raise InputError(f"{folder}: has a noisy/ folder but no clean/ beside it; {HOW_TO_PAIR}")
    if path := named_as_noisy(names):
        raise InputError(f"{path}: is named as a noisy image, but has no partner; {HOW_TO_PAIR}")
    _refuse_unmarked_pairs(names)
    return [
        Sample(name.path.relative_to(folder).as_posix(), read_size(name.path), name.path)
        for name in names
    ]


def _names(folder: Path, paths: Sequence[Path]) -> list[Name]:
    return [parse_name(path, folder) for path in paths]


def _in_halves(folder: Path, clean_half: Path, noisy_half: Path) -> list[Sample]:
    """The pairs of `clean/` and `noisy/`. Whatever lies beside those two is no part of the set."""
    clean, noisy = _by_name(clean_half), _by_name(noisy_half)
    if clean.keys() == noisy.keys():
        return [_pair(path, noisy[name], clean_half) for name, path in sorted(clean.items())]
    names = _names(folder, [*clean.values(), *noisy.values()])
    return _paired(folder, names, find_matches(names))


def _by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in find_images(folder):
        name = folded(path.relative_to(folder).with_suffix("").as_posix())
        if found.setdefault(name, path) != path:
            raise InputError(f"{path}: has the same name as {found[name].name}")
    return found


def _are_meant(matches: Sequence[Match], images: int) -> bool:
    """Among many photos, `noisy_street` and `clean_street` may be just two more."""
    if 2 * sum(len(match.paths) for match in matches) > images:
        return True
    couples = ((match.paths[0], match.paths[-1]) for match in matches[:MOST_COMPARED])
    return any(_show_one_scene(*couple) for couple in couples)


def _paired(folder: Path, names: Sequence[Name], matches: Sequence[Match]) -> list[Sample]:
    for match in matches:
        if len(match.paths) > 2:
            listed = ", ".join(str(path.relative_to(folder)) for path in match.paths[:4])
            raise InputError(f"{folder}: cannot tell which two of {listed} are the pair")
        if not match.noisy:
            first, second = match.paths
            raise InputError(
                f"{second}: cannot tell whether it is the noisy partner of {first}; {HOW_TO_PAIR}"
            )
    matched = {path for match in matches for path in match.paths}
    for name in names:
        if name.path not in matched:
            raise InputError(
                f"{name.path}: has no partner, in a folder of pairs; {HOW_TO_PAIR}, "
                "and other images need a folder of their own"
            )
    pairs = [_pair((m.clean or m.plain)[0], m.noisy[0], folder) for m in matches]
    return sorted(pairs, key=lambda sample: sample.name)


def _refuse_unmarked_pairs(names: Sequence[Name]) -> None:
    """Pairs under words that we do not know, such as `iso100` and `iso6400`, are not clean."""
    for couples in look_alikes(names)[:MOST_COMPARED]:
        if all(_show_one_scene(*couple, noisier=True) for couple in couples[:MOST_COMPARED]):
            first, second = couples[0]
            raise InputError(
                f"{first}: is the same picture as {second} with other noise, but the names do not "
                f"say which is clean; {HOW_TO_PAIR}"
            )


def _show_one_scene(first: Path, second: Path, noisier: bool = False) -> bool:
    if is_dng(first) or read_size(first) != read_size(second):
        return False
    images = read_pixels(first, 3), read_pixels(second, 3)
    return same_scene(*images) and (not noisier or differ_in_noise(*images))


def _pair(clean: Path, noisy: Path, root: Path) -> Sample:
    size, (height, width) = read_size(clean), read_size(noisy)
    scale = size[0] // height
    scale = scale if size == (scale * height, scale * width) else 0
    return Sample(clean.relative_to(root).as_posix(), size, clean, noisy, scale=scale)
