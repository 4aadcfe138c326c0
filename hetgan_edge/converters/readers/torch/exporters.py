"""PyTorch's exporters to ONNX, kept from ending the process or burying the cause of a failure."""

import faulthandler
import gc
import io
import logging
import multiprocessing
import os
import re
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache

import onnx
import torch
from torch import Tensor, nn

from hetgan_edge.errors import InputError

# The module and its arguments, for a forked process, which needs no copy of them.
_FORKED: list[tuple[nn.Module, tuple[Tensor, ...]]] = []


def export_onnx(
    module: nn.Module, arguments: tuple[Tensor, ...], source: object
) -> onnx.ModelProto:
    """With the newer exporter, or else the older, which traces what the newer cannot."""
    # Only Linux forks safely, and our own networks are known not to crash an exporter.
    isolated = sys.platform == "linux" and not type(module).__module__.startswith(
        "hetgan_edge.models"
    )
    causes = []
    for dynamo in True, False:
        result = (_in_a_fork if isolated else _export)(module, arguments, dynamo)
        if isinstance(result, bytes):
            return onnx.load_from_string(result)
        causes.append(result)
    raise InputError(f"{source}: PyTorch could not export it ({causes[0]})")


def _export(module: nn.Module, arguments: tuple[Tensor, ...], dynamo: bool) -> bytes | str:
    """The file, or why there is none."""
    with warnings.catch_warnings(action="ignore"):
        # The exporter warns of its own deprecations, and that torchvision is missing.
        logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
        try:
            if dynamo:
                program = torch.onnx.export(
                    module, arguments, dynamo=True, optimize=False, verbose=False
                )
                assert program is not None
                return bytes(program.model_proto.SerializeToString())
            file = io.BytesIO()
            torch.onnx.export(module, arguments, file, dynamo=False, opset_version=18)  # type: ignore[arg-type]
            return file.getvalue()
        except Exception as error:
            return _root_cause(error)


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).strip().partition("\n")[0]
    return text[:300] or type(error).__name__


def _in_a_fork(module: nn.Module, arguments: tuple[Tensor, ...], dynamo: bool) -> bytes | str:
    _warm_up()
    context = multiprocessing.get_context("fork")
    # The pool's one process starts at its first task, and inherits its initialiser's arguments.
    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        ProcessPoolExecutor(1, context, _receive, (module, arguments)) as pool,
    ):
        try:
            with _uncollected():
                result = pool.submit(_export_received, dynamo)
            return result.result()
        except BrokenProcessPool:
            return "its exporter crashed"


@contextmanager
def _uncollected() -> Iterator[None]:
    """A fork must not free its parent's garbage: a runtime would wait for threads that it lacks."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@cache
def _warm_up() -> None:
    """What an exporter loads and builds on its first use would be lost with each fork."""
    _export(nn.ReLU(), (torch.zeros(1),), True)


def _receive(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
    gc.freeze()
    gc.enable()
    torch.set_num_threads(1)  # OpenMP's other threads did not come through the fork.
    faulthandler.disable()
    for stream in 1, 2:  # A failed trace prints its whole graph.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    _FORKED.append((module, arguments))


def _export_received(dynamo: bool) -> bytes | str:
    return _export(*_FORKED[0], dynamo)
