"""`convert --target`: the maker's compiler on the written file, and what it found."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hetgan_edge.export.files import Export
from hetgan_edge.export.simulation import CROP_SIDE, Simulated, Validation, simulate
from hetgan_edge.progress import Progress
from hetgan_edge.targets.catalogue import CORE_ML
from hetgan_edge.targets.check import check
from hetgan_edge.targets.tiles import Tiling
from hetgan_edge.targets.vela import flags
from hetgan_edge.validation.evaluate import Evaluation

Failures = Callable[[Sequence[Evaluation]], list[str]]


@dataclass(frozen=True)
class Compilation:
    """What a target adds to a conversion, which is nothing if there is none.

    If the file was `refused`, no other setting would mend that. `summary` is for the JSON report.
    """

    refused: bool = False
    failures: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    summary: dict[str, Any] | None = None

    def notes(self, export: Export, folder: Path, failed: bool) -> list[str]:
        """The findings, and a warning if a target's file in `folder` is not this run's."""
        own = () if failed else (*self.files, *map(export.file_name, export.suffixes))
        names = compiled_name(export), export.file_name(CORE_ML.suffix)
        left = (folder / name for name in names if name not in own and (folder / name).exists())
        return [*self.findings, *(f"{path} is from an earlier run." for path in left)]


def try_on_target(
    export: Export,
    parts: Sequence[Evaluation],
    gate: Failures,
    validation: Validation,
    progress: Progress,
) -> Compilation:
    """Compile the file. If the target has a simulator and `parts` pass the `gate`, run it there."""
    if not export.target:
        return Compilation()
    target, card = export.target, export.card
    tile = f"{card.tile_width}x{card.tile}" if card.tile_width else card.tile
    name, candidate = export.file_name(target.suffix), export.candidate(target.suffix)
    progress(f"Compiling for {target.title}", 0.0)
    checked = check(candidate.denoiser, target)
    verdict = checked.verdict
    summary = {"name": target.name, "file": name, "tile": tile, **asdict(verdict)}
    overflows = list(export.overflows)
    summary["overflows"] = overflows
    if not verdict.whole:
        lines = [f"{name}: {target.title} will not take {line}" for line in verdict.refused]
        note = f"{name} does not compile whole for {target.title}, so no model was written."
        return Compilation(True, lines + overflows, [note], summary=summary)
    if overflows:
        note = f"{name} could overflow float16 on {target.title}, so no model was written."
        return Compilation(True, overflows, [note], summary=summary)
    notes = [f"{target.title} takes all of {name}, with a tile of {tile} ({verdict.grounds})."]
    if target.compiler == "coreml":
        notes = [_how_scored(name, tile, verdict.grounds, candidate.denoiser.engine.runtime)]
    notes += export.rescalings
    failures, files = [], {}
    if checked.estimate and checked.compiled:
        count = Tiling.of(card).count(card.tile_size)
        seconds = count * checked.estimate.estimated_tile_ms / 1000
        summary |= asdict(checked.estimate) | {"estimated_seconds_12mp": seconds}
        files[compiled_name(export)] = checked.compiled
        notes += [
            f"A 12 MP photo is {count} tiles, an estimated {seconds:.1f} s. Vela's times are "
            "estimates: no chip has run the file.",
            f"{compiled_name(export)} suits one configuration. For another, change these flags: "
            f"vela {name} {' '.join(flags(target))}",
        ]
    if target.compiler == "qnn" and not gate(parts):
        simulated, judged = zip(
            *simulate(candidate, target, parts, validation, progress), strict=True
        )
        summary["simulator"] = [asdict(part) for part in simulated]
        notes.append(_simulated(simulated))
        failures = gate(judged)
    return Compilation(False, failures, notes, files, summary)


def compiled_name(export: Export) -> str:
    """What Vela itself would call its file."""
    return f"{Path(export.file_name('tflite')).stem}_vela.tflite"


def _how_scored(name: str, tile: object, grounds: str, runtime: str) -> str:
    how = "Core ML's own predict"
    if runtime != "Core ML":
        how = "an interpreter of its operators, whose time says nothing; Core ML runs only on macOS"
    return f"{name} has a tile of {tile}, passes the checks {grounds}, and was scored with {how}."


def _simulated(parts: Sequence[Simulated]) -> str:
    worst = max(parts, key=lambda part: part.loss)
    crops = sum(part.crops for part in parts)
    return (
        f"The HTP simulator's PSNR is {-worst.loss:+z.3f} dB from "
        f"the CPU's at worst ({worst.condition}), on {crops} crop{'s' * (crops > 1)} of "
        f"up to {CROP_SIDE} pixels. The gate counts that too."
    )
