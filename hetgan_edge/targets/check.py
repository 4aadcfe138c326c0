"""Whether a target takes a file whole, by its maker's compiler."""

from dataclasses import dataclass, field, replace
from importlib.metadata import version

from hetgan_edge.runtime.backends import Verdict, cpu_verdict, gpu_verdict
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.runtime.litert.engine import OPEN_SIDE, LiteRTEngine
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.targets.catalogue import TARGETS, Target
from hetgan_edge.targets.refusals import with_layers
from hetgan_edge.targets.vela import Estimate, compile_with_vela


@dataclass(frozen=True)
class Checked:
    """`compiled` is the compiler's own file, if that is what the chip loads."""

    verdict: Verdict
    estimate: Estimate | None = None
    compiled: bytes | None = field(default=None, repr=False)


def check(denoiser: Denoiser, target: Target) -> Checked:
    """`denoiser` must be of the target's format, and its compiler installed."""
    engine = denoiser.engine
    if target.compiler == "coreml":  # Loading the package has checked it.
        return Checked(_by_compiler(target, []))
    if target.compiler == "qnn":
        from hetgan_edge.targets.htp.simulator import compile_for_htp

        side = engine.card.tile if engine.card else round_up(OPEN_SIDE, engine.geometry.stride)
        return Checked(_by_compiler(target, compile_for_htp(denoiser.data, target, side)))
    assert isinstance(engine, LiteRTEngine)
    if target.compiler == "vela":
        if None in engine.size and not engine.card:
            return Checked(Verdict(target.title, False, ["a dynamic input size"], "table"))
        compiled = compile_with_vela(denoiser.data, target)
        verdict = _by_compiler(target, compiled.refused, compiled.estimate)
        return Checked(verdict, compiled.estimate, compiled.data)
    verdict = gpu_verdict(engine) if target.compiler == "gpu" else cpu_verdict(engine)
    return Checked(replace(verdict, refused=with_layers(engine.file, verdict.refused)))


def npu_verdicts(denoiser: Denoiser) -> list[Verdict]:
    """One for each NPU. Where its compiler cannot be asked, the note says why."""
    suffix, found = "tflite" if isinstance(denoiser.engine, LiteRTEngine) else "onnx", []
    for target in TARGETS.values():
        if not target.extra or target.compiler == "coreml":
            continue
        why = target.extra.absence if suffix == target.suffix else f"takes .{target.suffix} files"
        found.append(
            Verdict(target.title, None, [], None, f"its compiler {why}")
            if why
            else check(denoiser, target).verdict
        )
    return found


def _by_compiler(target: Target, refused: list[str], estimate: Estimate | None = None) -> Verdict:
    assert target.extra
    compiler = f"{target.extra.distribution} {version(target.extra.distribution)}"
    note = f"{compiler}: {estimate}" if estimate else compiler
    return Verdict(target.title, not refused, refused, "compiler", note)
