"""The files that `convert` is about to write, and what earlier runs left under their names."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.models.catalogue import is_bundled, locate
from hetgan_edge.operations.exporter import FORMATS
from hetgan_edge.operations.source import Source
from hetgan_edge.outputs import refuse_to_replace


@dataclass(frozen=True)
class Destination:
    source: Source
    precision: str
    folders: list[Path]

    def paths(self, *suffixes: str) -> list[Path]:
        stem = f"{self.source.name}.{self.precision}"
        return [folder / f"{stem}.{suffix}" for folder in self.folders for suffix in suffixes]

    def check(self, other_outputs: list[Path]) -> None:
        """Refuse to replace the source, or a bundled model's files by those of its namesake."""
        source = self.source
        refuse_to_replace(
            [source.path] if source.path else [], self.paths(*FORMATS) + other_outputs
        )
        if not is_bundled(source.name):
            return
        bundled = hashlib.sha256(locate(source.name).read_bytes()).hexdigest()
        for card in self.paths("json") if source.sha256 != bundled else ():
            with blaming(card, "not a readable card"):
                if card.exists() and json.loads(card.read_bytes())["source_sha256"] == bundled:
                    raise InputError(
                        f"{card}: is from the bundled {source.name}, not from these weights; "
                        "pass --name, or choose another folder"
                    )

    def left_over(self) -> list[str]:
        """For a failed run, a line naming the earlier files that could be taken for its own."""
        earlier = [str(path) for path in self.paths(*FORMATS, "json") if path.exists()]
        line = f"an earlier run left {', '.join(earlier)}, which this report does not describe"
        return [line] if earlier else []
