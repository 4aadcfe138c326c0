"""Keeping a photo's colours when the output format describes them differently."""

import io
import struct
from dataclasses import replace

import numpy as np
from PIL import ImageCms

from hetgan_edge.images.photo import Metadata, Photo
from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels

# White, red, green and blue as (x, y), by H.273 code: BT.709, BT.601 (two), BT.2020, Display P3.
SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
PRIMARIES = {
    5: (*SRGB[:4], 0.29, 0.6, 0.15, 0.06),
    6: (*SRGB[:2], 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (*SRGB[:2], 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    12: (*SRGB[:2], 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
TRANSFER_GAMMAS = {4: 1 / 2.2, 5: 1 / 2.8, 8: 1.0}
D50 = np.array([0.9642, 1.0, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def as_profile(metadata: Metadata, channels: int) -> bytes | None:
    """The photo's ICC profile, or one that says what its PNG chunks or H.273 codes say."""
    if metadata.icc:
        return metadata.icc
    if metadata.cicp:
        primaries, transfer = metadata.cicp
        return make_profile(PRIMARIES.get(primaries, SRGB), TRANSFER_GAMMAS.get(transfer), channels)
    if metadata.gamma or metadata.chromaticity:
        return make_profile(metadata.chromaticity or SRGB, metadata.gamma, channels)
    return None


def make_profile(chromaticity: tuple[float, ...], gamma: float | None, channels: int) -> bytes:
    """An ICC v2 display profile. `gamma` is the encoding exponent; None is the sRGB curve."""

    def xyz(values: Pixels) -> bytes:
        return b"XYZ \0\0\0\0" + np.rint(values * 65536).astype(">i4").tobytes()

    x, y = np.reshape(chromaticity, (4, 2)).T
    points = np.stack([x, y, 1 - x - y]) / y
    white, primaries = points[:, 0], points[:, 1:]
    to_d50 = np.linalg.solve(BRADFORD, ((BRADFORD @ D50) / (BRADFORD @ white))[:, None] * BRADFORD)
    colourants = to_d50 @ (primaries * np.linalg.solve(primaries, white))
    level = np.linspace(0, 1, 1024)
    srgb = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    table = np.rint(65535 * (level ** (1 / gamma) if gamma else srgb)).astype(">u2")
    curve = struct.pack(">4s4xI", b"curv", len(table)) + table.tobytes()

    tags = {b"desc": struct.pack(">4s4xI12s80x", b"desc", 12, b"As original"), b"wtpt": xyz(D50)}
    tags[b"cprt"] = b"text\0\0\0\0CC0\0"
    for name, colourant in zip((b"r", b"g", b"b"), colourants.T, strict=True):
        tags |= (
            {name + b"XYZ": xyz(colourant), name + b"TRC": curve}
            if channels == 3
            else {b"kTRC": curve}
        )
    directory, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        directory += struct.pack(">4sII", name, start + len(body), len(data))
        body += data
    kinds = b"mntrRGB XYZ " if channels == 3 else b"mntrGRAYXYZ "
    header = struct.pack(
        ">I4xI12s6H4s28x12s48x",
        start + len(body),
        0x02100000,
        kinds,
        2000,
        1,
        1,
        0,
        0,
        0,
        b"acsp",
        xyz(D50)[8:],
    )
    return header + directory + body


def in_srgb(photo: Photo) -> Photo:
    """An 8-bit photo converted to sRGB, for a format that cannot describe its colours."""
    metadata, image = photo.header.metadata, to_pillow(photo.colour)
    if profile := as_profile(metadata, photo.colour.shape[2]):
        srgb = ImageCms.createProfile("sRGB")
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    plain = replace(metadata, icc=None, cicp=None, gamma=None, chromaticity=None)
    return Photo(
        replace(photo.header, metadata=plain), np.asarray(image.convert("RGB")), photo.alpha
    )
