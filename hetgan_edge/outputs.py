"""Writing files so that a final name never holds a half-written one, nor a copy more readers."""

import os
import stat
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from hetgan_edge.errors import InputError, blaming


def as_path(value: object, argument: str) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise InputError(f"{argument} must be a string or a path, not {type(value).__name__}")
    if "\0" in text:
        raise InputError(f"{argument} {text!r} holds a null character, which no path can")
    return Path(text)


def require_writable(folder: Path) -> None:
    """Fail now, not after minutes of work, if `folder` cannot be made or written to."""
    with blaming(folder, "cannot write here"):
        _allowed_mode(next(p for p in (folder, *folder.absolute().parents) if p.exists()))


def refuse_to_replace(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Fail if an output is one of the inputs, under any name or link."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    sources = {identity(path) for path in inputs if os.path.exists(path)}
    for path in outputs:
        if os.path.exists(path) and identity(path) in sources:
            raise InputError(f"{path}: is an input and would be overwritten; choose another output")


def write_files(contents: Mapping[Path, bytes | memoryview], like: Path | None = None) -> None:
    """Write every file under a hidden name, then give them all their final names.

    At no time is one open to more users than `like` is, or than the file that it replaces.
    """
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            with blaming(path, "cannot write"):
                if path.exists() and not path.is_file():
                    raise InputError(f"{path}: cannot write (it is not a regular file)")
                path.parent.mkdir(parents=True, exist_ok=True)
                hidden = _hidden_name(path.parent)
                originals = ([like] if like else []) + ([path] if path.exists() else [])
                opener = partial(os.open, mode=0o600 if originals else 0o666)
                with open(hidden, "xb", opener=opener) as file:
                    staged[path] = hidden
                    _share_like(hidden, originals)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
        for path, hidden in staged.items():
            with blaming(path, "cannot write"):
                hidden.replace(path)
    finally:
        for hidden in staged.values():
            hidden.unlink(missing_ok=True)


def make_folder(folder: Path, like: Path) -> None:
    """Make `folder`, if it is not there, open to no more users than `like` is."""
    with blaming(folder, "cannot write here"):
        if not folder.is_dir():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _share_like(folder, [like])


def _hidden_name(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.partial"


def _allowed_mode(folder: Path) -> int:
    """The permissions that the umask leaves a new file here.

    One attempt is made. `tempfile` retries almost without end in an unwritable folder on Windows.
    """
    probe = _hidden_name(folder)
    os.close(os.open(probe, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777))
    try:
        return probe.stat().st_mode & 0o777
    finally:
        probe.unlink()


def _share_like(path: Path, originals: Sequence[Path]) -> None:
    """Open a private `path` as far as the umask and every one of `originals` allow."""
    if sys.platform == "win32" or not originals:
        return
    mode = _allowed_mode(path.parent)
    for original in originals:
        status = original.stat()
        group, others = status.st_mode >> 3 & 7, status.st_mode & 7
        if group != others and original is originals[0]:
            with suppress(OSError):
                os.chown(path, -1, status.st_gid)
        if _has_access_list(original):
            group = others = 0
        elif path.stat().st_gid != status.st_gid:
            # The same bits would now speak of other people.
            group = others = group & others
        mode &= status.st_mode & 0o700 | group << 3 | others
    inherited = path.stat().st_mode & stat.S_ISGID
    # Memory cards and some network shares have no permissions to set.
    with suppress(OSError):
        path.chmod(mode | 0o700 | inherited if path.is_dir() else mode & 0o666 | 0o400)


def _has_access_list(path: Path) -> bool:
    """With one, the group's bits are only a limit on the users that it names."""
    if sys.platform == "linux":
        with suppress(OSError):
            return "system.posix_acl_access" in os.listxattr(path)
    return False
