"""Rebuilds the int8 files of bundled models: `rebuild_int8.py [NAME...]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hetgan_edge.api.convert import convert
from hetgan_edge.models.catalogue import bundled_int8, bundled_names
from hetgan_edge.outputs import write_files


def rebuild(name: str) -> None:
    with TemporaryDirectory() as folder:
        result = convert(name, "int8", folder)
        if not result.passed:
            raise SystemExit("\n".join(result.report.failures))
        # The card is for the Android demo, which does not read the one inside the file.
        targets = [bundled_int8(name).with_suffix(suffix) for suffix in (".tflite", ".json")]
        write_files({path: Path(folder, path.name).read_bytes() for path in targets})


if __name__ == "__main__":
    for model in sys.argv[1:] or bundled_names():
        rebuild(model)
        print(bundled_int8(model))
