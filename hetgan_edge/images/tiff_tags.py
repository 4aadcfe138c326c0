"""A TIFF's tags: which are kept whole, which become EXIF, and the names of those left behind."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, TiffTags

from hetgan_edge.images.photo import Photo, TiffTag
from hetgan_edge.images.pixels import Pixels

# How the pixels are stored, and then orientation, XMP, EXIF, the profile and GPS.
REMADE = {
    *(254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 277, 278, 279, 284, 288, 289, 292, 293),
    *(317, 320, 322, 323, 324, 325, 332, 338, 339, 347, *range(512, 522), *range(529, 533)),
    *(274, 700, 34665, 34675, 34853),
}
# The descriptions that EXIF has a place for.
IN_EXIF = {269, 270, 271, 272, 305, 306, 315, 316, 18246, 18249, 33432, 33723, *range(40091, 40096)}
RESOLUTION = {282, 283, 296}
GEOTIFF = {33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844}
NO_DATA = 42113
FLOAT_SAMPLES = 3  # a value of SampleFormat
# These point into the old file, or hold its noisy layers.
UNMOVABLE = {330: "sub-images", 400: "", 34412: "", 37724: "Photoshop layers", 40965: "", 50740: ""}


def sort_tags(
    directory: TiffImagePlugin.ImageFileDirectory_v2,
) -> tuple[tuple[TiffTag, ...], list[str]]:
    """Those to copy into a TIFF, and the names of those left behind."""
    kept, lost = [], []
    turned = directory.get(ExifTags.Base.Orientation, 1) != 1
    for tag in sorted(set(directory) - REMADE):
        kind = directory.tagtype[tag]
        # Map coordinates belong to the stored rows and columns.
        if tag in UNMOVABLE or kind > TiffTags.DOUBLE or (turned and tag in GEOTIFF):
            lost.append(tag)
        else:
            kept.append(TiffTag(tag, kind, _exact(directory[tag])))
    return tuple(kept), tag_names(lost)


def depth(directory: TiffImagePlugin.ImageFileDirectory_v2) -> int:
    """The bits of a decoded sample. Only floats have over 16."""
    if FLOAT_SAMPLES in directory.get(TiffImagePlugin.SAMPLEFORMAT, ()):
        return 32
    return 16 if max(directory.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8 else 8


def no_data(photo: Photo) -> Pixels | None:
    """Where a map's pixels hold the value that its tag gives for "nothing here"."""
    for tag in photo.header.metadata.tiff_tags:
        if tag.number == NO_DATA:
            with suppress(ValueError, TypeError), np.errstate(over="ignore"):
                return (photo.colour == float(tag.value)).all(2, keepdims=True)
    return None


def tag_names(tags: Iterable[int]) -> list[str]:
    def name(tag: int) -> str:
        known = TiffTags.TAGS.get(tag) or ExifTags.TAGS.get(tag)
        return UNMOVABLE.get(tag) or f"TIFF tag {tag}" + (f" ({known})" if known else "")

    return ["GeoTIFF tags" if tag in GEOTIFF else name(tag) for tag in tags]


def as_exif(directory: Image.Exif) -> bytes | None:
    exif = Image.Exif()
    exif.update(whole_tags(directory, IN_EXIF | {ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo}))
    return exif.tobytes() if exif else None


def whole_tags(exif: Image.Exif, tags: Iterable[int]) -> dict[int, Any]:
    """Those of `tags` that `exif` has, with the directories that pointers lead to."""
    pointers = ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo, ExifTags.IFD.Interop

    def value(tag: int, stored: Any) -> Any:
        if tag not in pointers:
            return _exact(stored)
        return {key: value(key, inner) for key, inner in exif.get_ifd(tag).items() if key != tag}

    return {tag: value(tag, exif[tag]) for tag in tags if tag in exif}


class _Text(str):
    """Pillow reads a tag's bytes as Latin-1, but would write "?" for all that is not ASCII."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1")


def _exact(value: Any) -> Any:
    return _Text(value) if isinstance(value, str) else value
