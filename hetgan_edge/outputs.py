"""Writing files so that a final name never holds a half-written one."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from hetgan_edge.errors import InputError, blaming


def require_writable(folder: Path) -> None:
    """Fail now, not after minutes of work, if `folder` cannot be made or written to."""
    with blaming(folder, "cannot write here"):
        nearest = next(p for p in (folder, *folder.absolute().parents) if p.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def refuse_to_replace(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Fail if an output is one of the inputs, under any name or link."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    sources = {identity(path) for path in inputs if os.path.exists(path)}
    for path in outputs:
        if os.path.exists(path) and identity(path) in sources:
            raise InputError(f"{path}: is an input and would be overwritten; choose another output")


def write_files(contents: Mapping[Path, bytes | memoryview]) -> None:
    """Write every file under a hidden name, then give them all their final names."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            with blaming(path, "cannot write"):
                if path.exists() and not path.is_file():
                    raise InputError(f"{path}: cannot write (it is not a regular file)")
                path.parent.mkdir(parents=True, exist_ok=True)
                partial = path.with_name(f".{uuid.uuid4().hex}.partial")
                with partial.open("xb") as file:
                    staged[path] = partial
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
        for path, partial in staged.items():
            with blaming(path, "cannot write"):
                partial.replace(path)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
