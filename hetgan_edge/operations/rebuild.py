"""Run as a module, rebuilds the bundled int8 files from the bundled weights."""

from tempfile import TemporaryDirectory

from hetgan_edge.models.catalogue import bundled_int8, bundled_names
from hetgan_edge.operations.convert import convert
from hetgan_edge.outputs import write_files


def rebuild(name: str) -> None:
    with TemporaryDirectory() as folder:
        result = convert(name, "int8", folder)
        if not result.passed:
            raise SystemExit("\n".join(result.report.failures))
        (tflite,) = (path for path in result.files if path.suffix == ".tflite")
        write_files({bundled_int8(name): tflite.read_bytes()})


if __name__ == "__main__":
    for model in bundled_names():
        rebuild(model)
        print(bundled_int8(model))
