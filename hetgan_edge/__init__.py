"""Gets image denoisers onto phones and small boards.

The functions load on first use, so that `denoise` never pays for importing PyTorch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from hetgan_edge.errors import InputError, TrainingDivergedError

if TYPE_CHECKING:
    from hetgan_edge.api.benchmark import benchmark as benchmark
    from hetgan_edge.api.convert import convert as convert
    from hetgan_edge.api.denoise import denoise as denoise
    from hetgan_edge.api.denoise import denoise_files as denoise_files
    from hetgan_edge.api.denoise import open_denoiser as open_denoiser
    from hetgan_edge.api.distill import distill as distill
    from hetgan_edge.api.inspect import inspect as inspect
    from hetgan_edge.api.prepare_qat import prepare_qat as prepare_qat
    from hetgan_edge.api.save_network import save_network as save_network
    from hetgan_edge.api.train import train as train
    from hetgan_edge.api.validate import assert_quality as assert_quality
    from hetgan_edge.api.validate import validate as validate
    from hetgan_edge.models.catalogue import list_models as list_models
    from hetgan_edge.models.weights import load_network as load_network
    from hetgan_edge.validation.scores import score as score

# ONNX Runtime reads this when it is loaded, which another library may be the first to do.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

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
    "prepare_qat": "api.prepare_qat",
    "save_network": "api.save_network",
    "score": "validation.scores",
    "train": "api.train",
    "validate": "api.validate",
}

__all__ = ["InputError", "TrainingDivergedError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
