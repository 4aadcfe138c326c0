"""A DNG's stored values as planes of linear light, with black at 0 and white at 1, and back."""

import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.images.dng.file import Dng, reading
from hetgan_edge.images.pixels import Floats, Pixels

TABLE, BLACK_SIZE, BLACK, BLACK_ACROSS, BLACK_DOWN, WHITE = range(50712, 50718)
FIRST_OPCODES, NOISE_PROFILE = 51008, 51041
FIX_BAD_PIXELS_CONSTANT = 4


@dataclass(frozen=True, eq=False)
class Plane:
    """One colour. `codes` is a view of the file's, and `black` is broadcast against it.

    `margins` are the rows and columns that it lacks before and after, beside the other planes.
    `table` linearises the codes, and `flag` is one that marks a dead pixel.
    """

    codes: NDArray[np.uint16]
    black: Floats
    span: float
    margins: tuple[tuple[int, int], ...]
    table: Floats | None
    largest_code: int
    flag: int | None

    def light(self, rows: slice = slice(None)) -> Floats:
        """Of these rows of `codes`."""
        codes = self.codes[rows]
        values = codes if self.table is None else self.table.take(codes, mode="clip")
        light = np.subtract(values, self._black(rows), dtype=np.float32)
        light *= np.float32(1 / self.span)
        return light

    def store(self, light: Floats, kept: NDArray[np.bool], rows: slice = slice(None)) -> None:
        """The nearest codes, except where the old ones are `kept`. None becomes a flag."""
        values = light * np.float32(self.span)
        values += self._black(rows)
        if self.table is None:
            codes = np.rint(values.clip(0, self.largest_code, values), values).astype(np.uint16)
        else:
            codes = self._nearest.take(np.rint(values).astype(np.int32), mode="clip")
        if self.flag is not None:
            kept = kept | (self.codes[rows] == self.flag) | (codes == self.flag)
        np.copyto(self.codes[rows], codes, where=~kept)

    def padded(self, values: Pixels) -> Pixels:
        return np.pad(values, self.margins, "edge") if np.any(self.margins) else values

    def cropped(self, values: Pixels) -> Pixels:
        (top, _), (left, _) = self.margins
        return values[top : top + len(self.codes), left : left + self.codes.shape[1]]

    def _black(self, rows: slice) -> Floats:
        return self.black[rows] if len(self.black) > 1 else self.black

    @cached_property
    def _nearest(self) -> NDArray[np.uint16]:
        """For each 16-bit value, the code that the table takes nearest to it."""
        assert self.table is not None
        levels, codes = np.unique(self.table[: self.largest_code + 1], return_index=True)
        return codes[np.searchsorted((levels[1:] + levels[:-1]) / 2, np.arange(65536))].astype("u2")


def planes_of(dng: Dng) -> list[Plane]:
    """A mosaic's red, two greens and blue, whatever its phase, or a linear DNG's channels."""
    with reading(dng.path):
        samples = dng.codes.shape[2]
        if dng.red is None:
            return [_plane(dng, sample, (0, 0), 1) for sample in range(samples)]
        return [_plane(dng, 0, (y - dng.red[0], x - dng.red[1]), 2) for y, x in np.ndindex(2, 2)]


def stacked(planes: list[Plane]) -> Floats:
    return np.stack([plane.padded(plane.light()) for plane in planes], 2, dtype=np.float32)


def stated_noise(dng: Dng) -> tuple[float, float] | None:
    """The variance at white that light adds, and that at black, as the mean over the colours."""
    profile = dng.numbers(NOISE_PROFILE, ())
    if not len(profile) or len(profile) % 2 or not np.isfinite(profile).all():
        return None
    shot, read = profile.reshape(-1, 2).mean(0)
    return (float(shot), max(float(read), 0.0)) if shot > 0 else None


def _plane(dng: Dng, sample: int, first: tuple[int, int], step: int) -> Plane:
    """A `first` row or column of -1 lies just outside the active area."""
    area, largest = dng.active, 2**dng.page.bitspersample - 1
    rows, columns = (
        np.arange(n)[at % step :: step] for at, n in zip(first, area.shape, strict=False)
    )
    codes = area[first[0] % step :: step, first[1] % step :: step, sample]
    red = dng.red or (0, 0)
    margins = tuple(
        (int(at < 0), -(-(length + lead) // step) - own - int(at < 0))
        for at, length, lead, own in zip(first, area.shape, red, codes.shape, strict=False)
    )
    down, across = map(int, dng.numbers(BLACK_SIZE, (1, 1)))
    levels = dng.numbers(BLACK, 0)
    levels = np.full((1, 1, 3), levels[0]) if len(levels) == 1 else levels.reshape(down, across, -1)
    levels = levels[..., sample % levels.shape[2]]
    by_row = dng.numbers(BLACK_DOWN, np.zeros(len(area)))
    by_column = dng.numbers(BLACK_ACROSS, np.zeros(area.shape[1]))
    # Most files have one level for a whole plane, which then needs no array of its size.
    if not by_row.any() and step % len(levels) == 0:
        rows = rows[:1]
    if not by_column.any() and step % levels.shape[1] == 0:
        columns = columns[:1]
    black = levels[np.ix_(rows % len(levels), columns % levels.shape[1])]
    black = black + by_row[rows, None] + by_column[columns]
    table, whites = dng.numbers(TABLE, ()), dng.numbers(WHITE, largest)
    span = whites[sample % len(whites)] - (levels.max() + by_row.max() + by_column.max())
    if not span >= 1:
        raise ValueError("its white level is not above its black level")
    linearised = table.astype(np.float32) if len(table) else None
    return Plane(codes, black.astype(np.float32), span, margins, linearised, largest, _flag(dng))


def _flag(dng: Dng) -> int | None:
    """The value at which the file asks a developer to mend a pixel."""
    opcodes = dng.numbers(FIRST_OPCODES, ()).astype(np.uint8).tobytes()[4:]
    while len(opcodes) >= 20:
        kind, _, _, length, constant = struct.unpack_from(">5I", opcodes)
        if kind == FIX_BAD_PIXELS_CONSTANT:
            return int(constant)
        opcodes = opcodes[16 + length :]
    return None
