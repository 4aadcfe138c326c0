"""How near a file's output must be to PyTorch's and to the simulator's."""

import numpy as np
import torch


def pytorch(module, noisy):
    with torch.no_grad():
        return module(torch.from_numpy(noisy).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0)


def levels(module, noisy):
    return pytorch(module, noisy).numpy().clip(0, 1) * 255


def within(output, expected, mean, line):
    """In levels: over the image, and along its worst row or column, where a border's fault is."""
    errors = np.abs(output - expected)
    return errors.mean() < mean and max(errors.mean((0, 2)).max(), errors.mean((1, 2)).max()) < line


def as_simulated(output, simulated):
    return within(output, simulated, mean=0.15, line=0.5)


def near_float(output, exact):
    return within(output, exact, mean=1, line=2.5)
