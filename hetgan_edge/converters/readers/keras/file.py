"""A Keras model or SavedModel as float TFLite, by TensorFlow's own converter."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hetgan_edge.converters.readers.keras import worker
from hetgan_edge.converters.readers.onnx.reader import PROBE_SIZE
from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Floats


def keras_as_tflite(path: Path) -> tuple[bytes, Floats, Floats]:
    """The file's bytes, an image, and the model's own output on it."""
    if find_spec("tensorflow") is None:
        raise InputError(
            f'{path}: reading it needs TensorFlow: pip install ".[tensorflow]" '
            "in a clone of hetgan-edge"
        )
    with TemporaryDirectory() as folder:
        arguments = [worker.__file__, path.absolute(), folder, *PROBE_SIZE]
        done = subprocess.run(
            [sys.executable, "-P", *map(str, arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""},
            check=False,
        )
        if done.returncode == worker.REFUSED:
            raise InputError(f"{path}: {' '.join(done.stdout.split())}")
        if done.returncode:
            cause = " ".join(done.stderr.split())[-300:]
            raise InputError(f"{path}: TensorFlow could not convert it (...{cause})")
        with np.load(Path(folder, "sample.npz")) as sample:
            return Path(folder, "model.tflite").read_bytes(), sample["image"], sample["output"]
