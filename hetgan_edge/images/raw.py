"""Recognising camera RAW. Most of it is TIFF, of which a plain reader sees only the preview."""

import re
from contextlib import suppress
from pathlib import Path
from typing import IO

from PIL import TiffImagePlugin as tiff  # noqa: N813
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from hetgan_edge.errors import InputError

RAW_SUFFIXES = set(
    ".3fr .ari .arq .arw .bay .cap .cr2 .cr3 .crw .cs1 .dcr .dcs .dng .drf .eip .erf .fff .gpr "
    ".iiq .k25 .kdc .mdc .mef .mos .mrw .nef .nrw .orf .ori .pef .ptx .pxn .raf .raw .rw2 .rwl "
    ".rwz .sr2 .srf .srw .x3f".split()
)
# Fujifilm, Sigma, Minolta, Olympus, Panasonic, Canon's three formats, and Phase One.
SIGNATURES = re.compile(
    rb"FUJIFILM|FOVb|\0MRM|IIR[OS]|MMOR|IIU\0|.{6}HEAPCCDR|II\*\0.{4}CR\x02|.{4}ftypcrx "
    rb"|.{8}(IIII.waR|MMMMRaw)",
    re.DOTALL,
)
BIGTIFF, NEW_SUBFILE_TYPE, DNG_VERSION = 43, 254, 50706
# A colour filter array, a sequential one, and linear raw.
SENSOR_PHOTOMETRICS = (32803, 32892, 34892)
# Those of Sony, Epson, Samsung, Kodak, Nikon and Pentax.
SENSOR_COMPRESSIONS = (262, 32767, 32769, 32770, 32772, 32867, 34713, 65000, 65535)
MOST_DIRECTORIES = 32
SAMPLE_KINDS = {1: "unsigned", 2: "signed", 3: "float", 4: "untyped"}


def refuse_raw(path: Path, file: IO[bytes]) -> None:
    """Fail on camera RAW under any name, and on any other TIFF that opens with a preview."""
    start = file.read(16)
    directories = _directories(file, start)
    if (
        path.suffix.lower() in RAW_SUFFIXES
        or SIGNATURES.match(start)
        or any(
            DNG_VERSION in tags
            or tags.get(tiff.PHOTOMETRIC_INTERPRETATION) in SENSOR_PHOTOMETRICS
            or tags.get(tiff.COMPRESSION) in SENSOR_COMPRESSIONS
            for tags in directories
        )
    ):
        raise InputError(f"{path}: is camera RAW{_advice(path, directories)}")
    if directories and _is_preview(directories, start):
        raise InputError(
            f"{path}: opens with a preview, as camera RAW does; export the full image first"
        )


def _advice(path: Path, directories: list[Directory]) -> str:
    suffix = path.suffix.lower()
    if suffix == ".dng":
        return ", which only `denoise` and RAW models take; develop it to a TIFF or a JPEG first"
    if suffix != ".gpr" and any(DNG_VERSION in tags for tags in directories):
        return " in a DNG; to denoise it, end its name with .dng"
    kind = f"the {suffix[1:].upper()} format" if suffix in RAW_SUFFIXES else "a maker's own format"
    return (
        f" in {kind}; convert it to a DNG, as Adobe's DNG Converter and dnglab do, or develop it "
        "to a 16-bit TIFF or a JPEG first"
    )


def tiff_samples(file: IO[bytes]) -> str | None:
    """Why a TIFF that Pillow has no mode for is refused, if its samples are the reason."""
    file.seek(0)
    for tags in _directories(file, file.read(16))[:1]:
        count, bits = tags.get(tiff.SAMPLESPERPIXEL, 1), tags.get(tiff.BITSPERSAMPLE, (1,))[0]
        kind = SAMPLE_KINDS.get(tags.get(tiff.SAMPLEFORMAT, (1,))[0], "complex")
        if kind != "unsigned" or bits > 8 or count > 4:
            return (
                f"a TIFF with {count} {kind} {bits}-bit samples to a pixel is not supported; "
                "save it as grey or RGB, in 8 or 16 unsigned bits or as 32-bit float"
            )
    return None


def _is_preview(directories: list[Directory], start: bytes) -> bool:
    first = directories[0]
    reduced = bool(first.get(NEW_SUBFILE_TYPE, 0) & 1)
    widths = [tags.get(tiff.IMAGEWIDTH, 0) for tags in directories]
    if widths[0] < max(widths):
        return reduced or tiff.SUBIFD in first
    # Pillow cannot follow a BigTIFF's pointers to its sub-images.
    return reduced and start[2] == BIGTIFF


def _directories(file: IO[bytes], start: bytes) -> list[Directory]:
    """A TIFF's first directories, with those that hang from them. Other files have none."""
    found: list[Directory] = []
    if start[:4] not in tiff.PREFIXES:
        return found
    head = start if start[2] == BIGTIFF else start[:8]
    offsets = [Directory(head).next]
    while offsets and len(found) < MOST_DIRECTORIES:
        found.append(tags := Directory(head))
        # A bad pointer is for the decoder to judge, which may never follow it.
        with suppress(OSError, ValueError, TypeError, OverflowError):
            file.seek(offsets.pop(0))
            tags.load(file)
            offsets += filter(None, [*tags.get(tiff.SUBIFD, ()), tags.next])
    return found
