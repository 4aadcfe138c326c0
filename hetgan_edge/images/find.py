"""Finding the photos in a folder as people keep it."""

import os
from pathlib import Path

from hetgan_edge.errors import InputError, blaming

FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".jpe": "JPEG",
    ".jfif": "JPEG",
    ".mpo": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".heic": "HEIF",
    ".heif": "HEIF",
    ".hif": "HEIF",
    ".avif": "AVIF",
    ".bmp": "BMP",
}

# Hidden files, and the thumbnail and recycle folders of Synology, macOS's zip and Windows.
STRAY_PREFIXES = (".", "@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")


def find_images(folder: Path) -> list[Path]:
    """The photos under `folder`, at any depth, in name order. There is at least one."""

    def fail(error: OSError) -> None:
        with blaming(error.filename, "cannot read the folder"):
            raise error

    found: list[Path] = []
    visited = {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        entries, folders[:] = sorted(folders), []
        for name in entries:
            target = os.path.realpath(os.path.join(parent, name))
            if not name.startswith(STRAY_PREFIXES) and target not in visited:
                visited.add(target)
                folders.append(name)
        paths = (Path(parent, name) for name in names if not name.startswith(STRAY_PREFIXES))
        found += [path for path in paths if path.suffix.lower() in FORMATS]
    if not found:
        raise InputError(f"{folder}: holds no images")
    return sorted(found, key=Path.as_posix)
