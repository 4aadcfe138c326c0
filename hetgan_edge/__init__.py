"""Gets image denoisers onto phones and small boards.

The functions load on first use, so that `denoise` never pays for importing PyTorch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from hetgan_edge.errors import InputError, TrainingDivergedError

if TYPE_CHECKING:
    from hetgan_edge.api.benchmark import benchmark
    from hetgan_edge.api.convert import convert
    from hetgan_edge.api.denoise import denoise, denoise_files, open_denoiser
    from hetgan_edge.api.distill import distill
    from hetgan_edge.api.inspect import inspect
    from hetgan_edge.api.train import train
    from hetgan_edge.api.validate import assert_quality, validate
    from hetgan_edge.models.catalogue import list_models
    from hetgan_edge.models.weights import load_network
    from hetgan_edge.validation.scores import score

# ONNX Runtime reads this when it is loaded, which another library may be the first to do.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "InputError",
    "TrainingDivergedError",
    "assert_quality",
    "benchmark",
    "convert",
    "denoise",
    "denoise_files",
    "distill",
    "inspect",
    "list_models",
    "load_network",
    "open_denoiser",
    "score",
    "train",
    "validate",
]

_HOMES = {
    "assert_quality": "api.validate",
    "benchmark": "api.benchmark",
    "convert": "api.convert",
    "denoise": "api.denoise",
    "denoise_files": "api.denoise",
    "distill": "api.distill",
    "inspect": "api.inspect",
    "list_models": "models.catalogue",
    "load_network": "models.weights",
    "open_denoiser": "api.denoise",
    "score": "validation.scores",
    "train": "api.train",
    "validate": "api.validate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
