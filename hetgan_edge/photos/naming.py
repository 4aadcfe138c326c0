"""Output names that follow from each photo's own, and that no two photos share."""

import hashlib
import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LONGEST_NAME = 255


@dataclass(frozen=True)
class Claim:
    """`source` would be written in `folder`, as `stem` and `ending`."""

    source: Path
    folder: Path
    stem: str
    ending: str

    @property
    def name(self) -> Path:
        name = self.stem + self.ending
        # Linux counts a name's bytes, and macOS and Windows its characters.
        length = len(os.fsencode(name)) if sys.platform == "linux" else len(name)
        return self.folder / (name if length <= LONGEST_NAME else short(self.stem) + self.ending)

    @property
    def unique_name(self) -> Path:
        return self.folder / (short(self.stem, os.path.abspath(self.source)) + self.ending)


def short(stem: str, unique: str | None = None) -> str:
    """A stem that leaves room for any ending, and that differs wherever it, or `unique`, does."""
    tag = hashlib.sha256(os.fsencode(unique or stem)).hexdigest()[:8]
    return f"{os.fsencode(stem)[:200].decode(errors='ignore')}~{tag}"


def choose_names(claims: Sequence[Claim]) -> dict[Claim, Path]:
    """No photo gets a name that several claim, since an earlier result there could be another's."""
    crowds = Counter(_key(claim.name) for claim in claims)
    return {x: x.name if crowds[_key(x.name)] == 1 else x.unique_name for x in claims}


def _key(path: Path) -> str:
    """Two paths with one key are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
