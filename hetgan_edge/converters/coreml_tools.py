"""Apple's coremltools, imported and run quietly. A package is passed about as a zip archive."""

import io
import logging
import sys
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from typing import Any

MODEL, WEIGHTS = "Data/com.apple.CoreML/model.mlmodel", "Data/com.apple.CoreML/weights"


@contextmanager
def coremltools() -> Iterator[Any]:
    """It draws progress bars, and warns of each framework that is newer than it knows."""
    logger, had_tensorflow = logging.getLogger("coremltools"), "tensorflow" in sys.modules
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            # It would import TensorFlow, which does not share a process well with PyTorch.
            sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]
            try:
                import coremltools as tools
            finally:
                if not had_tensorflow:
                    del sys.modules["tensorflow"]
            yield tools
    finally:
        logger.setLevel(level)


def archived(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return data.getvalue()


def members(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
