"""`Export`: one setting's graph and card, from which its files follow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hetgan_edge.cards import CARD_KEY, FileCard, Quality
from hetgan_edge.converters.coreml_tools import members
from hetgan_edge.graph.ir import Graph
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import open_bytes
from hetgan_edge.targets.catalogue import TARGETS, Target
from hetgan_edge.targets.formats import ALL_FORMATS, FORMATS, suffixes_for
from hetgan_edge.targets.legalise import end_type, legalise
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.validation.tally import Candidate, Row


@dataclass(frozen=True)
class Export:
    """`rescalings` say what was done to fit float16, and `overflows` what could not be."""

    graph: Graph
    card: FileCard
    calibration: Calibration
    keep_transposed: bool = False
    rescalings: tuple[str, ...] = ()
    overflows: tuple[str, ...] = ()

    @property
    def target(self) -> Target | None:
        return TARGETS[self.card.target] if self.card.target else None

    @property
    def suffixes(self) -> list[str]:
        return suffixes_for(self.target)

    def with_card(self, **changes: object) -> "Export":
        return replace(self, card=self.card.model_copy(update=changes))

    def legalised(self, suffix: str) -> Graph:
        return legalise(self.graph, _back_end(suffix, self.target), self.keep_transposed)

    def file_name(self, suffix: str) -> str:
        return f"{self.card.name}.{self.card.precision}.{suffix}"

    def contents(self, suffix: str, named: bool = False) -> bytes:
        """Tensors bear their layers' names if `named`, or for a target's compiler to quote."""
        if suffix == "json":
            return (self.card.model_dump_json(indent=2) + "\n").encode()
        card, static = self.card, "free sizes" in _back_end(suffix, self.target).lacks
        return ALL_FORMATS[suffix].write(
            self.legalised(suffix),
            card.tile_size if static or self.graph.size else None,
            {CARD_KEY: card.model_dump_json()},
            SETTINGS[card.setting].weights == "float16",
            named or card.target is not None,
        )

    def files(self, folder: Path) -> dict[Path, bytes]:
        files: dict[Path, bytes] = {}
        for suffix in (*self.suffixes, "json"):
            path, data = folder / self.file_name(suffix), self.contents(suffix)
            is_package = suffix in ALL_FORMATS and ALL_FORMATS[suffix].package
            parts = members(data) if is_package else {"": data}
            files |= {path / name: part for name, part in parts.items()}
        return files

    def candidate(self, suffix: str, threads: int | None = None) -> Candidate:
        denoiser = open_bytes(self.contents(suffix), self.file_name(suffix), threads)
        return Candidate(self.card.name, self.card.setting, denoiser)

    def measured(self, rows: Mapping[str, Row], data: str, has_clean: bool) -> "Export":
        """With its files' scores on its card. Only the files' metadata changes."""
        quality = {}
        for suffix, row in rows.items():
            scores = {name: round(value, 4) for name, value in vars(row.scores).items()}
            quality[suffix] = Quality(**scores, psnr_drop=_drop(row, has_clean))
        return self.with_card(quality=quality, validated_on=data)


def _drop(row: Row, has_clean: bool) -> float | None:
    return round(row.drop.psnr if row.drop else 0, 4) if has_clean else None


def card_types(graph: Graph, target: Target | None) -> dict[str, Any]:
    """The card's key for each format, with the type of that file's inputs and output."""
    return {
        f"{suffix}_type": each.type_name(end_type(graph, _back_end(suffix, target)))
        for suffix, each in FORMATS.items()
    }


def _back_end(suffix: str, target: Target | None) -> Target:
    return target if target and target.suffix == suffix else ALL_FORMATS[suffix].runtime
