"""The user's own inputs as `.npz` files, keyed by input name, with an optional `clean`."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from hetgan_edge.data.bayer import even, packed
from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.mosaics import read_mosaics
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.find import FORMATS, is_dng, list_files
from hetgan_edge.images.pixels import Floats, Pixels
from hetgan_edge.signature import Input, Signature

# Keys that are not inputs. Integers are scaled so that `black` is 0 and `white` is 1.
RESERVED = ("clean", "black", "white")
MOST_BYTES = 2_000_000_000
# Noise takes an image past white, but not this far.
BRIGHTEST = 4

T = TypeVar("T")
# What a model is given, and what it should give back if that is known.
Example = tuple[Pixels, Pixels | None]


@dataclass(frozen=True)
class Arrays(Sample):
    """One `.npz` file. Like a pair, it brings its own noise. A `share` is set by `split`."""

    has_clean: bool = False
    share: Literal["all", "most", "rest"] = "all"

    def examples(self, signature: Signature) -> list[Example]:
        """For each of its batch: the inputs, stacked as one image, and the clean image."""
        examples = self._whole(signature)
        if self.share == "all":
            return examples
        halves = _one_in_four(examples) if examples[1:] else self._by_rows(examples[0], signature)
        return halves[self.share == "rest"]

    def _whole(self, signature: Signature) -> list[Example]:
        with (
            blaming(self.clean, "not a usable .npz file"),
            np.load(self.clean, allow_pickle=False) as file,
        ):
            reader = _Reader(self.clean, dict(file), signature)
            given = reader.inputs()
            clean = reader.clean(given) if self.has_clean else [None] * len(given)
        return list(zip(given, clean, strict=True))

    def _by_rows(self, example: Example, signature: Signature) -> tuple[list[Example], ...]:
        given, clean = example
        if not (cut := len(given) * 3 // 4):
            raise InputError(f"{self.clean}: is too small to validate on as well; pass --val")
        inputs = np.split(given, [cut])
        outputs = [None, None] if clean is None else np.split(clean, [cut * signature.scale])
        return tuple([half] for half in zip(inputs, outputs, strict=True))


@dataclass(frozen=True)
class Mosaics(Arrays):
    """A Bayer DNG, or a pair of them. `size` is the mosaic's."""

    def _whole(self, signature: Signature) -> list[Example]:
        if signature.stacked != (4, 4, 1):
            raise InputError(f"{self.clean}: is RAW, but the model maps {signature}")
        partner = self.clean if self.has_clean else None
        return [read_mosaics(self.noisy or self.clean, partner, stabilised=not signature.deep)]


def split(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """About three quarters of the data, and the rest. One `.npz` file is divided within."""
    if len(samples) == 1 and isinstance(only := samples[0], Arrays):
        return [replace(only, share="most")], [replace(only, share="rest")]
    return _one_in_four(samples)


def _one_in_four(items: list[T]) -> tuple[list[T], list[T]]:
    """Counted from the last, so that there always is one."""
    left = range(len(items), 0, -1)
    return [x for x, n in zip(items, left, strict=True) if n % 4 != 1], items[::-4][::-1]


def open_samples(path: Path) -> list[Sample]:
    """An `.npz` file, a folder of them, or a folder of images or of DNGs."""
    files = list_files(path, lambda *_: None) if path.is_dir() else [path]
    archives = [file for file in files if file.suffix.lower() == ".npz"]
    if not archives or any(file.suffix.lower() in FORMATS for file in files):
        return [as_mosaics(sample) for sample in list_samples(path, scaled=True)]
    samples = [_listed(file, path if path.is_dir() else path.parent) for file in archives]
    for sample in samples:
        if sample.has_clean != samples[0].has_clean:
            raise InputError(f"{sample.clean}: either it or {samples[0].name} lacks 'clean'")
    return list(samples)


def as_mosaics(sample: Sample) -> Sample:
    """A photo stays as it is. A DNG with no partner brings its own noise, and no clean image."""
    if not is_dng(sample.clean):
        return sample
    noisy = sample.noisy or sample.clean
    return Mosaics(sample.name, sample.size, sample.clean, noisy, sample.noisy is not None)


def lacks_clean(sample: Sample) -> bool:
    return isinstance(sample, Arrays) and not sample.has_clean


def counted(samples: list[Sample]) -> str:
    kinds: dict[type[Sample], str] = {Arrays: ".npz files", Mosaics: "DNGs"}
    return f"{len(samples)} {kinds.get(type(samples[0]), 'images')}"


def _listed(path: Path, folder: Path) -> Arrays:
    with blaming(path, "not a readable .npz file"), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{path}: holds over {MOST_BYTES / 1e9:g} GB; split it into several")
        has_clean = "clean.npy" in archive.namelist()
    return Arrays(path.relative_to(folder).as_posix(), (0, 0), path, path, has_clean)


@dataclass(frozen=True)
class _Reader:
    """Every array becomes (batch, height, width, channels)."""

    path: Path
    arrays: dict[str, Pixels]
    signature: Signature

    def inputs(self) -> Floats:
        inputs, keys = self.signature.inputs, self._keys()
        if len(keys) < len(inputs):  # The noise level or map is a plane of the one array.
            inputs = (Input(name=keys[0], channels=self.signature.channels + 1),)
        parts = [
            self._uniform(key, each.channels) if each.uniform else self._image(key, each.channels)
            for key, each in zip(keys, inputs, strict=True)
        ]
        for key, each, part in zip(keys, inputs, parts, strict=True):
            fits = (1, 1, 1), (len(parts[0]), 1, 1)
            if part.shape[:3] not in (fits if each.uniform else [parts[0].shape[:3]]):
                raise InputError(
                    f"{self.path}: {key!r} and {keys[0]!r} differ in size or in number"
                )
            if not self.signature.deep:
                self._require_unit_range(key, part)
        whole = (np.broadcast_to(part, (*parts[0].shape[:3], part.shape[3])) for part in parts)
        return np.concatenate(list(whole), 3)

    def clean(self, given: Floats) -> Floats:
        clean = self._image("clean", self.signature.output_channels)
        shape = len(given), *self.signature.output_shape(*given.shape[1:3])
        if clean.shape != shape:
            raise InputError(
                f"{self.path}: 'clean' is {clean.shape} as NHWC, but the output is {shape}"
            )
        self._require_unit_range("clean", clean)
        return clean

    def _keys(self) -> list[str]:
        """By name, unless there is only one image, which no name is needed to find."""
        names = [each.name for each in self.signature.inputs]
        if self.arrays.keys() >= set(names):
            return names
        if self.signature.has_extra_plane and len(given := self.arrays.keys() - set(RESERVED)) == 1:
            return list(given)
        keys = sorted(self.arrays.keys() - set(RESERVED), key=lambda key: -self.arrays[key].size)
        one_image = len(names) == 1 or self.signature.takes_level
        if one_image and 0 < len(keys) <= len(names):
            return keys
        raise InputError(
            f"{self.path}: has the keys {sorted(self.arrays)}, but the model takes {names}"
        )

    def _image(self, key: str, channels: int) -> Floats:
        values = self._scaled(key)
        if values.ndim == 2:
            mosaic = self.signature.deep and self.signature.stacked[0] == channels == 4
            values = packed(even(values[..., None])) if mosaic else values[..., None]
        values = values[None] if values.ndim == 3 else values
        if values.ndim != 4 or not values.size or channels not in values.shape[1::2]:
            raise InputError(
                f"{self.path}: {key!r} has shape {self.arrays[key].shape}, not that of an image "
                f"of {channels} channels"
            )
        return values if values.shape[3] == channels else values.transpose(0, 2, 3, 1)

    def _uniform(self, key: str, channels: int) -> Floats:
        values = self.arrays[key]
        levels = self.signature.takes_level and values.dtype.kind in "iu"
        return self._finite(key, values / 255 if levels else values).reshape(-1, 1, 1, channels)

    def _scaled(self, key: str) -> Floats:
        values = self.arrays[key]
        if values.dtype.kind not in "iu":
            return self._finite(key, values)
        if values.dtype == np.uint8:
            return self._finite(key, values / np.float32(255))
        if "white" not in self.arrays:
            raise InputError(
                f"{self.path}: {key!r} is {values.dtype}, so the file needs 'white', such as 1023 "
                "for 10 bits, and 'black' if that is not 0"
            )
        black, white = (
            float(self.arrays.get("black", np.zeros(1)).item()),
            self.arrays["white"].item(),
        )
        if not black < white:
            raise InputError(f"{self.path}: 'white' must be above 'black'")
        return self._finite(key, (values.astype(np.float32) - black) / (white - black))

    def _finite(self, key: str, values: Pixels) -> Floats:
        if (
            values.dtype.kind not in "biuf"
            or not np.isfinite(floats := values.astype(np.float32)).all()
        ):
            raise InputError(f"{self.path}: {key!r} has values that are not finite real numbers")
        return floats

    def _require_unit_range(self, key: str, values: Floats) -> None:
        if (peak := np.abs(values).max()) > BRIGHTEST:
            raise InputError(f"{self.path}: {key!r} reaches {peak:g}; scale it so that white is 1")
