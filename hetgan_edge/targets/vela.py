"""Arm's compiler for the Ethos-U NPUs. It estimates a file's cost, and cannot run it."""

import csv
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.refusals import output_name, refusals

# A tensor's name may follow the reason, in brackets.
REASON = re.compile(r"ofm: '(.*)'\nReason: (.*?)(?: \(\S*\))?$", re.MULTILINE)


@dataclass(frozen=True)
class Estimate:
    """Vela's figures for one tile. The time comes from its model of the chip, not from a chip."""

    estimated_tile_ms: float
    sram_bytes: int
    dram_bytes: int

    def __str__(self) -> str:
        return (
            f"{self.sram_bytes / 1e3:.0f} kB of SRAM, {self.dram_bytes / 1e6:.1f} MB of DRAM "
            f"and an estimated {self.estimated_tile_ms:.1f} ms a tile"
        )


@dataclass(frozen=True)
class Compiled:
    """Only a file that compiled whole has `data` and an `estimate`, which omits the CPU's time."""

    refused: list[str]
    estimate: Estimate | None = None
    data: bytes | None = field(default=None, repr=False)


def flags(target: Target) -> list[str]:
    return [f"--{name}={value}" for name, value in target.options]


def compile_with_vela(data: bytes, target: Target) -> Compiled:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.tflite").write_bytes(data)
        command = [sys.executable, "-P", "-m", "ethosu.vela", "model.tflite", "--output-dir=."]
        done = subprocess.run(
            [*command, *flags(target)],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        log, output = done.stdout + done.stderr, folder / "model_vela.tflite"
        if done.returncode or not output.exists():
            last = " ".join(log.strip().splitlines()[-2:])
            return Compiled([f"the file (Vela stopped with status {done.returncode}: {last})"])
        file, reasons = TFLiteFile(output.read_bytes(), "Vela's file"), dict(REASON.findall(log))
        (summary,) = csv.DictReader(next(folder.glob("*.csv")).read_text().splitlines())
    on_cpu = [
        (file.name(operator), output_name(file, operator))
        for operator in file.graph.operators
        if file.model.operatorCodes[operator.opcodeIndex].customCode != b"ethos-u"
    ]
    if on_cpu:
        return Compiled(refusals((kind, name, reasons.get(name, "")) for kind, name in on_cpu))
    sram, dram = (round(1024 * float(summary[f"{m}_memory_used"])) for m in ("sram", "dram"))
    return Compiled([], Estimate(1000 * float(summary["inference_time"]), sram, dram), file.data)
