"""The integer weights that give the same result on every CPU.

On x86 without VNNI, ONNX Runtime multiplies uint8 inputs by int8 weights and adds the products
of input channels 2i and 2i + 1 in 16 bits. That cannot saturate while the pair's positive weights
sum to at most 128, and its negative ones too. Depthwise kernels widen first.
"""

import numpy as np

from hetgan_edge.graph.ir import Array, Conv

WEIGHT_LIMIT = 127
PAIR_LIMIT = 128


def partners(op: Conv, weight: Array) -> Array:
    """For each of `weight`, shaped as `op`'s, the one that may share its 16 bits."""
    if op.depthwise:
        return np.zeros_like(weight)
    channels = weight.shape[1]
    # With an odd number of channels, pairs straddle the taps: assume a partner as large.
    return weight if channels % 2 else weight[:, np.arange(channels) ^ 1]


def saturates(op: Conv) -> bool:
    """Whether its integers pass that limit."""
    integers = op.integers().astype(np.float32)
    return bool(np.abs(integers + partners(op, integers)).max() > PAIR_LIMIT)


def least_scales(op: Conv, paired: bool) -> Array:
    """Each output channel's finest scale. If `paired`, the limit on pairs applies."""
    scales: Array = np.abs(op.weight).max((1, 2, 3)) / WEIGHT_LIMIT
    if paired:
        sums = np.abs(op.weight + partners(op, op.weight)).max((1, 2, 3))
        scales = np.maximum(scales, sums / PAIR_LIMIT)
    return scales


def room(op: Conv, steps: Array, paired: bool) -> tuple[Array, Array]:
    """The lowest and highest integer for each of `steps`: a pair shares its slack evenly."""
    others = partners(op, steps) if paired else np.zeros_like(steps)

    def highest(own: Array, other: Array) -> Array:
        if op.depthwise or not paired:
            return np.full_like(own, WEIGHT_LIMIT)
        lead = np.rint((own.clip(0) - other.clip(0)) / 2)
        limits: Array = (PAIR_LIMIT / 2 + lead).clip(PAIR_LIMIT - WEIGHT_LIMIT, WEIGHT_LIMIT)
        return limits

    return -highest(-steps, -others), highest(steps, others)
