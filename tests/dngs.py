"""DNGs in the forms that cameras write, made by tifffile."""

import imagecodecs
import numpy as np
import tifffile

from hetgan_edge.data.bayer import sensor_planes
from hetgan_edge.images.resizing import bicubic
from tests.support import photo

SHOT, READ = 2e-3, 1e-5
PHASES = {"RGGB": (0, 1, 1, 2), "GRBG": (1, 0, 2, 1), "GBRG": (1, 2, 0, 1), "BGGR": (2, 1, 1, 0)}
XMP = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'>kept</x:xmpmeta>"
COLOURS = [
    (50706, "B", 4, (1, 4, 0, 0)),
    (50708, "s", 0, "Test camera"),
    (271, "s", 0, "Test"),
    (272, "s", 0, "camera"),
    (274, "H", 1, 6),
    (700, "B", len(XMP), XMP),
    (50721, "2i", 9, [n for value in (9, -2, -1, -3, 11, 2, 0, 1, 6) for n in (value, 10)]),
    (50728, "2I", 3, (1, 2, 1, 1, 3, 5)),
    (51111, "B", 16, bytes(range(16))),
]


def unpacked(planes):
    height, width, _ = planes.shape
    return planes.reshape(height, width, 2, 2).swapaxes(1, 2).reshape(2 * height, 2 * width)


def through_a_lens(height, width, seed=0):
    """No sensor sees edges as sharp as a drawing's."""
    return bicubic(photo(height // 3, width // 3, seed), height, width)


def scene(height=192, width=256, seed=0):
    """An RGGB mosaic of linear light."""
    return unpacked(sensor_planes(through_a_lens(height, width, seed)) * (0.35, 0.6, 0.6, 0.4))


def shot(light, shot=SHOT, read=READ):
    rng = np.random.default_rng(1)
    return rng.poisson(light / shot) * shot + rng.normal(0, read**0.5, light.shape)


def as_codes(light, black=256, white=4095):
    return np.rint(light * (white - np.max(black)) + black).clip(0, white).astype(np.uint16)


def rationals(code, values, kind="2I"):
    values = np.ravel(values)
    return code, kind, len(values), [n for value in values for n in (round(value * 4), 4)]


def write_dng(
    path, codes, *tags, pattern=PHASES["RGGB"], profile=(SHOT, READ), preview=False, **options
):
    """`tags` replace the usual ones. `options` are tifffile's."""
    side = int(len(pattern) ** 0.5)
    usual = [(50714, "H", 1, 256), (50717, "H", 1, 4095)]
    usual += [(33421, "H", 2, (side, side)), (33422, "B", side**2, pattern)] * (codes.ndim == 2)
    usual += [(51041, "d", 2, profile)] * bool(profile)
    own = list({tag[0]: tag for tag in (*usual, *tags)}.values())
    path.parent.mkdir(parents=True, exist_ok=True)
    options |= {"photometric": 32803 if codes.ndim == 2 else 34892, "metadata": None}
    data = codes
    if options.get("compression") == 7:
        data, options = _lossless_tiles(codes, *options["tile"]), options | {"shape": codes.shape}
        options |= {
            "dtype": codes.dtype,
            "bitspersample": 12,
            "compressionargs": {"lossless": True},
        }
    if codes.ndim == 3:
        options["planarconfig"] = "contig"
    with tifffile.TiffWriter(path, byteorder=options.pop("byteorder", "<")) as file:
        if preview:
            file.write(photo(24, 32), subfiletype=1, subifds=1, extratags=COLOURS, metadata=None)
        file.write(data, extratags=own + COLOURS * (not preview), subfiletype=0, **options)
    return path


def _lossless_tiles(codes, down, across):
    """Of two components, as Adobe's are."""
    padded = np.pad(codes, [(0, -len(codes) % down), (0, -codes.shape[1] % across)])
    for top in range(0, len(padded), down):
        for left in range(0, padded.shape[1], across):
            tile = padded[top : top + down, left : left + across].reshape(down, -1, 2).copy()
            yield imagecodecs.jpeg8_encode(tile, lossless=True, bitspersample=12)


def main_page(file):
    return (file.pages.first.pages or file.pages)[0]


def read_codes(path):
    with tifffile.TiffFile(path) as file:
        return main_page(file).asarray()
