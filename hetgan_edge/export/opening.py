"""Any model as something to run. A file that a runtime loads needs no PyTorch."""

from pathlib import Path
from typing import TypeGuard

from hetgan_edge.models.catalogue import is_bundled
from hetgan_edge.options import Model, is_exported
from hetgan_edge.runtime.denoiser import Denoiser, load_denoiser


def is_runnable(model: Model) -> TypeGuard[str | Path]:
    """Whether it names an exported file. A bundled name stands for its int8 file."""
    return is_bundled(model) or is_exported(model)


def open_model(model: Model, threads: int | None = None) -> Denoiser:
    """A checkpoint or module is exported as float first."""
    if is_runnable(model):
        return load_denoiser(model, threads)
    from hetgan_edge.export.exporter import in_float

    return in_float(model, threads)
