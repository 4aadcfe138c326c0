"""Recognising GELU and Mish where they are spelled out, by the function that is computed."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from hetgan_edge.converters.readers.layers import Constant
from hetgan_edge.graph.ops.pointwise import ActivationKind

POINTS = np.linspace(-6, 6, 49)

_erf = np.vectorize(math.erf)

STEPS: dict[str, Callable[..., Constant]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Neg": np.negative,
    "Erf": _erf,
    "Tanh": np.tanh,
    "Exp": np.exp,
    "Log": np.log,
    "Softplus": lambda x: np.logaddexp(x, 0),
}
ACTIVATIONS: dict[ActivationKind, Constant] = {
    "gelu": POINTS * (1 + _erf(POINTS / math.sqrt(2))) / 2,
    "gelu_tanh": POINTS * (1 + np.tanh((2 / math.pi) ** 0.5 * (POINTS + 0.044715 * POINTS**3))) / 2,
    "mish": POINTS * np.tanh(np.logaddexp(POINTS, 0)),
}


class ActivationFinder:
    """For each value, keeps what it would be at `POINTS` of each value that alone decides it."""

    def __init__(self) -> None:
        self._curves: dict[str, dict[str, Constant]] = {}

    def follow(
        self, node: onnx.NodeProto, inputs: list[Any]
    ) -> tuple[str, ActivationKind, float] | None:
        """If `node` completes one: the value that it is of, which kind, and a factor on it."""
        constants = [value for value in inputs if isinstance(value, np.ndarray)]
        if node.op_type not in STEPS or any(value.size != 1 for value in constants):
            return None
        curves = {
            name: self._curves.get(name, {}) | {name: POINTS}
            for name, value in zip(node.input, inputs, strict=True)
            if not isinstance(value, np.ndarray)
        }
        found = self._curves[node.output[0]] = {}
        for root in next(iter(curves.values()), ()):
            if all(root in known for known in curves.values()):
                pairs = zip(node.input, inputs, strict=True)
                operands = (curves[n][root] if n in curves else value.item() for n, value in pairs)
                found[root] = STEPS[node.op_type](*operands)
        for root, samples in found.items():
            for kind, activation in ACTIVATIONS.items():
                factor = float(samples[-1] / activation[-1])
                if factor and np.allclose(samples / factor, activation, rtol=0, atol=2e-5):
                    return root, kind, factor
        return None
