"""Qualcomm's compiler for its NPU, the HTP, and the simulator that runs what it compiles."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import onnx

from hetgan_edge.runtime.ort.engine import OrtEngine
from hetgan_edge.runtime.ort.sizes import with_shapes
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.refusals import refusals

# They stand around every integer operator, and go wherever it goes.
QDQ = ("QuantizeLinear", "DequantizeLinear")


class HtpError(RuntimeError):
    """Qualcomm's libraries failed on a file."""


@dataclass(frozen=True)
class Htp:
    """The parent's end of `htp_worker`."""

    worker: subprocess.Popen[bytes]
    log: IO[bytes]
    target: Target

    def ask(self, function: str, model: onnx.ModelProto, *arguments: Any) -> Any:
        assert self.worker.stdin and self.worker.stdout
        request = function, model.SerializeToString(), self.target.options, *arguments
        try:
            pickle.dump(request, self.worker.stdin)
            self.worker.stdin.flush()
            result, error = pickle.load(self.worker.stdout)
        except (OSError, EOFError):
            status = self.worker.wait()
            self.log.seek(0)
            last = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
            error = f"it stopped with status {status}: {last}"
        if error:
            raise HtpError(" ".join(error.split())[:300])
        return result


@contextmanager
def open_htp(target: Target) -> Iterator[Htp]:
    command = [sys.executable, "-P", "-m", "hetgan_edge.targets.htp.worker"]
    with TemporaryFile() as log:
        worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        )
        try:
            yield Htp(worker, log, target)
        finally:
            worker.kill()
            worker.communicate()


def compile_for_htp(data: bytes, target: Target, side: int) -> list[str]:
    """What the compiler refuses. A height or width that the file leaves free is `side`."""
    model = onnx.load_from_string(data)
    shapes = {
        value.name: [
            dim.dim_value or (side if axis else 1)
            for axis, dim in enumerate(value.type.tensor_type.shape.dim)
        ]
        for value in model.graph.input
    }
    with open_htp(target) as htp:
        try:
            nodes = htp.ask("left_on_cpu", with_shapes(model, shapes))
        except HtpError as error:
            return [f"the file (Qualcomm's compiler failed: {error})"]
    proper = [node for node in nodes if node[0] not in QDQ]
    return refusals((operator, name, "") for operator, name in proper or nodes)


@dataclass(frozen=True)
class _Session:
    """Runs like one of ONNX Runtime's. The HTP takes no free size, so each is compiled anew."""

    htp: Htp
    model: onnx.ModelProto

    def run(self, names: Any, feeds: dict[str, Any]) -> Any:
        shapes = {name: values.shape for name, values in feeds.items()}
        return self.htp.ask("run", with_shapes(self.model, shapes), names, feeds)


class HtpEngine(OrtEngine):
    """One of our own files, wholly on the simulator."""

    runtime = "HTP simulator"

    def __init__(self, data: bytes, source: object, htp: Htp) -> None:
        super().__init__(onnx.load_from_string(data), source, threads=1)
        self._session = _Session(htp, self._model)
