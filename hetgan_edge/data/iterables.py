"""Data that a program hands over as arrays or tensors, stored as the `.npz` files that are read."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.outputs import as_path

# A path, or items that are each an input, an input and its clean image, or arrays by name.
Dataset = str | Path | Iterable[Any]

# A loader may never end. Calibration would not read more than this.
MOST_ITEMS, MOST_VALUES = 256, 128_000_000


@contextmanager
def as_files(data: Dataset | None, argument: str) -> Iterator[Path | None]:
    if isinstance(data, str | bytes | os.PathLike) or not _can_be_iterated(data):
        yield None if data is None else as_path(data, argument)
        return
    assert data is not None
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, argument)).mkdir()
        values = 0
        # One array is one item, since it may be a lone image, whose rows are not examples.
        whole = hasattr(data, "shape") or isinstance(data, Mapping)
        for index, item in enumerate(islice([data] if whole else data, MOST_ITEMS)):
            arrays = _arrays(item, f"{argument}: item {index}")
            np.savez(folder / f"item {index:03}.npz", **arrays)
            if (values := values + sum(array.size for array in arrays.values())) > MOST_VALUES:
                break
        if not values:
            raise InputError(f"{argument}: is empty; a generator can be read only once")
        yield folder


def _can_be_iterated(data: object) -> bool:
    """PyTorch's data sets have only the older protocol."""
    return isinstance(data, Iterable) or hasattr(data, "__getitem__")


def _arrays(item: Any, source: str) -> dict[str, Any]:
    if isinstance(item, tuple | list) and len(item) in (1, 2):
        item = dict(zip(("noisy", "clean"), item, strict=False))
    arrays = {}
    for name, value in (item if isinstance(item, Mapping) else {"noisy": item}).items():
        if hasattr(value, "detach"):
            value = (value.float() if value.is_floating_point() else value).numpy(force=True)
        if not isinstance(value, np.ndarray | np.number | int | float):
            raise InputError(
                f"{source} holds a {type(value).__name__}; give arrays or tensors: an input, a "
                "pair of it and the clean image, or a dict by the inputs' names"
            )
        arrays[str(name)] = np.asarray(value)
    return arrays
