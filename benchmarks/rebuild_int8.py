"""Rebuilds the int8 files of bundled models: `rebuild_int8.py [NAME...]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hetgan_edge.api.convert import convert
from hetgan_edge.defaults import DEFAULT_MODEL, RAW_MODEL
from hetgan_edge.export.fitting import FOR_NPUS
from hetgan_edge.models.catalogue import bundled_int8, bundled_names
from hetgan_edge.outputs import write_files


def rebuild(name: str) -> None:
    with TemporaryDirectory() as folder:
        (main := Path(folder, "src", "main")).mkdir(parents=True)
        (main / "AndroidManifest.xml").touch()
        result = convert(name, "int8", folder, android=None if name == RAW_MODEL else folder)
        if not result.passed:
            raise SystemExit("\n".join(result.report.failures))
        # The Android library reads the card from its own file, and holds the default model.
        ends = [".tflite", ".json", *[f".{FOR_NPUS}"] * (name == DEFAULT_MODEL)]
        made = {path.name: path for path in result.files}
        targets = [bundled_int8(name).with_suffix(end) for end in ends]
        write_files({path: made[path.name].read_bytes() for path in targets})


if __name__ == "__main__":
    for model in sys.argv[1:] or bundled_names():
        rebuild(model)
        print(bundled_int8(model))
