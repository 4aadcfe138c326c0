"""Scoring where no clean image is known: against the float model, with a drop that is estimated."""

import math
from dataclasses import replace

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.validation.metrics.psnr import ASSUMED_PSNR
from hetgan_edge.validation.protocols import Case


def against_float(case: Case, files: list[Denoiser]) -> Case:
    """`case`, with the output of the first of `files` for its clean image."""
    output = files[0](case.noisy)
    image = output.clip(0, 1) if output.dtype.kind == "f" else output
    # Scores are of clipped images, which would hide every error in such an output.
    if any(file.engine.quantized for file in files) and np.mean(image != output) > 0.5:
        raise InputError(f"{files[0].name}: its output for {case.name} is mostly outside 0 to 1")
    return replace(case, clean=image)


def likely_drop(psnr_against_float: float, baseline_psnr: float) -> float:
    """The dB that this error would cost, added to an unrelated error of the float model's own.

    That is taken to be no larger than the change that the model makes to its input.
    """
    own = max(baseline_psnr, ASSUMED_PSNR)
    return 10 * math.log10(1 + 10 ** ((own - psnr_against_float) / 10))
