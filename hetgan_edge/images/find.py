"""Finding the photos in a folder as people keep it."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.images.raw import RAW_SUFFIXES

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

# What people keep among their photos, and would miss if it were passed over in silence.
UNREAD = {
    "camera RAW file": RAW_SUFFIXES - {".dng"},
    "video": set(
        ".3g2 .3gp .avi .braw .crm .flv .insv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .r3d "
        ".webm .wmv".split()
    ),
    "other image": set(".exr .hdr .j2k .jp2 .jxl .jxr .pgm .pnm .ppm .psb .psd .tga".split()),
}

# Hidden files, and the thumbnail and recycle folders of Synology, macOS's zip and Windows.
STRAY_PREFIXES = (".", "@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")


def find_images(folder: Path) -> list[Path]:
    """The photos under `folder`, or else its DNGs, at any depth, in name order. Never none."""

    def stop(_: Path, error: InputError) -> None:
        raise error

    files = list_files(folder, stop)
    photos = [path for path in files if path.suffix.lower() in FORMATS]
    if found := photos or list(filter(is_dng, files)):
        return found
    raise no_images(folder, files)


def is_dng(path: Path) -> bool:
    return path.suffix.lower() == ".dng"


def no_images(folder: Path, files: Iterable[Path]) -> InputError:
    others = count_unread(files)
    return InputError(f"{folder}: holds no images" + (others and f" to read, only {others}"))


def unread_kind(path: Path) -> str | None:
    return next((kind for kind, ends in UNREAD.items() if path.suffix.lower() in ends), None)


def count_unread(files: Iterable[Path]) -> str:
    """Such as "2 camera RAW files, 1 video"."""
    counts = Counter(map(unread_kind, files))
    return ", ".join(f"{n} {kind}{'s' * (n > 1)}" for kind in UNREAD if (n := counts[kind]))


def list_files(folder: Path, on_error: Callable[[Path, InputError], None]) -> list[Path]:
    """All but the strays under `folder`, in name order. `on_error` gets each unreadable folder."""

    def fail(error: OSError) -> None:
        cause = f"cannot read the folder ({error.strerror})"
        on_error(Path(error.filename), InputError(f"{error.filename}: {cause}"))

    found: list[Path] = []
    visited = {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        entries, folders[:] = sorted(folders), []
        for name in entries:
            target = os.path.realpath(os.path.join(parent, name))
            if not name.startswith(STRAY_PREFIXES) and target not in visited:
                visited.add(target)
                folders.append(name)
        found += [Path(parent, name) for name in names if not name.startswith(STRAY_PREFIXES)]
    return sorted(found, key=Path.as_posix)
