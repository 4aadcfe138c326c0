"""Output names that no two photos share, and that stay with their photo in later runs."""

import hashlib
import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Floats, to_float
from hetgan_edge.images.read import read_header, read_pixels

LONGEST_NAME = 255
# Denoising leaves the mean of each part of a photo within this share of its peak.
MOST_DRIFT = 0.05


@dataclass(frozen=True)
class Claim:
    """`source` would be written in `folder`, as its stem and `ending`.

    `origin` is the format that its result will say it was converted from.
    """

    source: Path
    folder: Path
    ending: str
    origin: str | None

    def name(self, number: int = 1) -> Path:
        tail = (f"-{number}" if number > 1 else "") + self.ending
        name = self.source.stem + tail
        # Linux counts a name's bytes, and macOS and Windows its characters.
        length = len(os.fsencode(name)) if sys.platform == "linux" else len(name)
        return self.folder / (name if length <= LONGEST_NAME else short(self.source.stem) + tail)


def short(stem: str) -> str:
    """A stem that leaves room for any ending, and that still differs where the long one does."""
    data = os.fsencode(stem)
    return f"{data[:200].decode(errors='ignore')}~{hashlib.sha256(data).hexdigest()[:8]}"


def choose_names(claims: Sequence[Claim]) -> dict[Claim, Path]:
    """Each photo's earlier result if it has one, or else its first name that is free."""
    earlier = _earlier_results(claims)
    origins = {name: _origin(name) for name in earlier}
    chosen: dict[Claim, Path] = {}
    # The surest come first: results that name their origin, and a name before its numbered forms.
    for name in sorted(earlier, key=lambda path: (not origins[path], len(path.name), path.name)):
        if owner := _owner(name, origins[name], [c for c in earlier[name] if c not in chosen]):
            chosen[owner] = name
    taken = {_key(name) for name in earlier}
    # Every first name is given out before any numbered one, and first to a photo of that format.
    waiting = sorted((c for c in claims if c not in chosen), key=lambda c: c.origin is not None)
    for number in count(1):
        if not waiting:
            break
        for claim in waiting:
            if (key := _key(claim.name(number))) not in taken:
                taken.add(key)
                chosen[claim] = claim.name(number)
        waiting = [claim for claim in waiting if claim not in chosen]
    return chosen


def _key(path: Path) -> str:
    """Two paths with one key are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _earlier_results(claims: Sequence[Claim]) -> dict[Path, list[Claim]]:
    """Each file that is under one of the photos' names, with the photos that it could be from."""
    crowds = Counter(_key(claim.name()) for claim in claims)
    spellings: dict[tuple[str, int], Path] = {}
    earlier: dict[Path, list[Claim]] = {}
    for claim in claims:
        for number in count(1):
            if os.path.exists(name := claim.name(number)):
                name = spellings.setdefault((_key(name), name.stat().st_ino), name)
                earlier.setdefault(name, []).append(claim)
            elif number >= crowds[_key(claim.name())]:
                break
    return earlier


def _origin(result: Path) -> str | None:
    with suppress(InputError):
        return read_header(result).metadata.origin if result.is_file() else None
    return None


def _owner(result: Path, origin: str | None, claims: list[Claim]) -> Claim | None:
    """The photo that `result` was made from, or that is to replace it."""
    matching = [claim for claim in claims if claim.origin == origin]
    if origin:
        return matching[0] if len(matching) == 1 else _nearest(result, matching)
    # Any program may have written a file that names no origin.
    others = [claim for claim in claims if claim.origin]
    if len(claims) == 1 and _key(claims[0].name()) == _key(result):
        return None if others and _has_namesake(claims[0].source, result.suffix) else claims[0]
    return _nearest(result, matching) or _nearest(result, others)


def _nearest(result: Path, claims: list[Claim]) -> Claim | None:
    made = _sample(result) if claims and result.is_file() else None
    distances = {claim: _distance(made, _sample(claim.source)) for claim in claims}
    alike = [claim for claim in claims if distances[claim] < np.inf]
    return min(alike, key=distances.__getitem__, default=None)


def _has_namesake(source: Path, suffix: str) -> bool:
    namesakes = (source.with_suffix(each) for each in (suffix.lower(), suffix.upper()))
    return any(_key(path) != _key(source) and os.path.exists(path) for path in namesakes)


def _sample(path: Path) -> Floats | None:
    try:
        pixels = read_pixels(path, 3)
    except InputError:
        return None
    step = max(min(pixels.shape[:2]) // 256, 1)
    return to_float(pixels[::step, ::step])


def _distance(result: Floats | None, photo: Floats | None) -> float:
    """Infinite if they are different pictures."""
    if result is None or photo is None or result.shape != photo.shape:
        return np.inf
    change = result - photo
    parts = [part for rows in np.array_split(change, 3) for part in np.array_split(rows, 3, 1)]
    drift = np.mean([np.abs(part.mean((0, 1))) for part in parts if part.size])
    return float(np.abs(change).mean()) if drift <= MOST_DRIFT * photo.max() else np.inf
