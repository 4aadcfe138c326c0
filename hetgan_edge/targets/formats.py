"""The formats that `convert` writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hetgan_edge.converters.writers.coreml.writer import write_coreml
from hetgan_edge.converters.writers.onnx.writer import write_onnx
from hetgan_edge.converters.writers.tflite.writer import write_tflite
from hetgan_edge.graph.ir import Graph, Pair, QParams
from hetgan_edge.targets.catalogue import CORE_ML, ONNX_RUNTIME, XNNPACK, Target

# A legalised graph, its size if that is fixed, and metadata; then whether float weights are
# float16, and whether tensors bear their layers' names.
Writer = Callable[[Graph, Pair | None, Mapping[str, str], bool, bool], bytes]


@dataclass(frozen=True)
class Format:
    """Unless a target takes this format, it is written for `runtime`, which scores it.

    A `package` is a folder, which its writer gives as a zip archive.
    """

    runtime: Target
    write: Writer
    integers: str
    package: bool = False

    def type_name(self, params: QParams | None) -> str:
        return f"{self.integers}{params.bits}" if params else "float32"


# Every conversion writes these.
FORMATS = {
    each.runtime.suffix: each
    for each in (Format(XNNPACK, write_tflite, "int"), Format(ONNX_RUNTIME, write_onnx, "uint"))
}
ALL_FORMATS = FORMATS | {CORE_ML.suffix: Format(CORE_ML, write_coreml, "int", package=True)}


def suffixes_for(target: Target | None) -> list[str]:
    return list(dict.fromkeys([*FORMATS, *([target.suffix] if target else [])]))
