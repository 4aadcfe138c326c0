"""MIL's operators by Apple's definitions, for machines without Core ML.

It shares nothing with the writer or with the graph's own simulator, so that it checks both. Each
operator computes in float32, and its result is rounded to the type that the program states.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

# Operators that state a size, so that a program with one runs at no other.
SIZED = {"reshape", "resize_bilinear", "slice_by_size", "gather"}
FLOAT16 = "fp16"


def _widths(pad: Tensor) -> list[int]:
    """MIL has the amounts from the first axis on, and PyTorch from the last."""
    return [int(n) for pair in reversed(pad.reshape(-1, 2).tolist()) for n in pair]


def _conv(x: Tensor, weight: Tensor, bias: Tensor, pad: Tensor, pad_type: str, **p: Any) -> Tensor:
    assert pad_type == "custom"
    strides, dilations = p["strides"].tolist(), p["dilations"].tolist()
    return F.conv2d(F.pad(x, _widths(pad)), weight, bias, strides, 0, dilations, int(p["groups"]))


def _conv_transpose(x: Tensor, weight: Tensor, bias: Tensor, pad: Tensor, **p: Any) -> Tensor:
    assert p["pad_type"] == "custom" and p["groups"] == 1 and (p["dilations"] == 1).all()
    full = F.conv_transpose2d(x, weight, bias, p["strides"].tolist())
    return F.pad(full, _widths(-pad))


def _max_pool(x: Tensor, kernel_sizes: Tensor, strides: Tensor, pad: Tensor, **p: Any) -> Tensor:
    assert p["pad_type"] == "custom" and not p["ceil_mode"]
    padded = F.pad(x, _widths(pad), value=-torch.inf)
    return F.max_pool2d(padded, kernel_sizes.tolist(), strides.tolist())


def _pad(x: Tensor, pad: Tensor, mode: str, constant_val: Tensor) -> Tensor:
    return F.pad(x, _widths(pad), mode, float(constant_val) if mode == "constant" else None)


def _resize(x: Tensor, sampling_mode: str, **sizes: Tensor) -> Tensor:
    for axis, key in (2, "target_size_height"), (3, "target_size_width"):
        old, new = x.shape[axis], int(sizes[key])
        steps = torch.arange(new, dtype=torch.float64)
        places = {
            "STRICT_ALIGN_CORNERS": steps * (old - 1) / max(new - 1, 1),
            "DEFAULT": steps * old / new,
            "UNALIGN_CORNERS": (steps + 0.5) * old / new - 0.5,
        }[sampling_mode].clamp(0, old - 1)
        below, above = (x.index_select(axis, end.long()) for end in (places.floor(), places.ceil()))
        x = torch.lerp(below, above, places.frac().float().view(-1, *(1,) * (3 - axis)))
    return x


def _depth_to_space(x: Tensor, block_size: Tensor) -> Tensor:
    (n, _, height, width), b = x.shape, int(block_size)
    blocks = x.reshape(n, b, b, -1, height, width).permute(0, 3, 4, 1, 5, 2)
    return blocks.reshape(n, -1, height * b, width * b)


def _space_to_depth(x: Tensor, block_size: Tensor) -> Tensor:
    (n, channels, height, width), b = x.shape, int(block_size)
    blocks = x.reshape(n, channels, height // b, b, width // b, b).permute(0, 3, 5, 1, 2, 4)
    return blocks.reshape(n, -1, height // b, width // b)


def _slice(x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    return x[tuple(slice(a, a + n) for a, n in zip(begin.tolist(), size.tolist(), strict=True))]


def _matmul(x: Tensor, y: Tensor, transpose_x: Tensor, transpose_y: Tensor) -> Tensor:
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def _reduce(function: Callable[..., Tensor], x: Tensor, axes: Tensor, keep_dims: Tensor) -> Tensor:
    return function(x, axes.tolist(), bool(keep_dims))


def _quantize(input: Tensor, scale: Tensor, zero_point: Tensor, output_dtype: str) -> Tensor:
    limits = np.iinfo(output_dtype)
    return (input / scale).round_().add_(zero_point).clamp_(limits.min, limits.max)


def _weights(quantized_data: Tensor, zero_point: Tensor, scale: Tensor, axis: Tensor) -> Tensor:
    return ((quantized_data.movedim(int(axis), -1) - zero_point) * scale).movedim(-1, int(axis))


def _unary(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x)


def _binary(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda x, y: function(x, y)


OPERATORS: dict[str, Callable[..., Tensor]] = {
    **{name: _unary(getattr(torch, name)) for name in "relu sigmoid tanh exp sin cos sqrt".split()},
    **{name: _binary(getattr(torch, name)) for name in "add sub mul maximum minimum".split()},
    "real_div": _binary(torch.div),
    "softplus": _unary(F.softplus),
    "log": lambda x, epsilon: (x + epsilon).log(),
    "inverse": lambda x, epsilon: 1 / (x + epsilon),
    "elu": lambda x, alpha: F.elu(x, float(alpha)),
    "leaky_relu": lambda x, alpha: F.leaky_relu(x, float(alpha)),
    "gelu": lambda x, mode: F.gelu(
        x, approximate={"EXACT": "none", "TANH_APPROXIMATION": "tanh"}[mode]
    ),
    "clip": lambda x, alpha, beta: x.clamp(float(alpha), float(beta)),
    "softmax": lambda x, axis: x.softmax(int(axis)),
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "max_pool": _max_pool,
    "pad": _pad,
    "crop": lambda x, crop_height, crop_width: F.pad(
        x, _widths(-torch.cat([crop_height, crop_width]))
    ),
    "resize_bilinear": _resize,
    "depth_to_space": _depth_to_space,
    "space_to_depth": _space_to_depth,
    "reduce_mean": partial(_reduce, torch.mean),
    "reduce_sum": partial(_reduce, torch.sum),
    "reduce_max": partial(_reduce, torch.amax),
    "concat": lambda values, axis, interleave: torch.cat(values, int(axis)),
    "transpose": lambda x, perm: x.permute(perm.tolist()),
    "reshape": lambda x, shape: x.reshape(shape.tolist()),
    "slice_by_size": _slice,
    "gather": lambda x, indices, axis, **_: x.index_select(int(axis), indices),
    "matmul": _matmul,
    "cast": lambda x, dtype: x,
    "quantize": _quantize,
    "dequantize": lambda input, scale, zero_point: (input - zero_point) * scale,
    "constexpr_affine_dequantize": _weights,
}


class Interpreter:
    """`function` is a MIL function, as coremltools loads it from a saved package."""

    def __init__(self, function: Any) -> None:
        self._output, self._steps = function.outputs[0].name, []
        self._constants: dict[str, Any] = {}
        self._last_reader: dict[Any, Any] = {}
        for op in function.operations:
            name = op.outputs[0].name
            if op.op_type == "const":
                self._constants[name] = _constant(op.outputs[0].val)
            elif op.op_type.startswith("constexpr"):
                self._constants[name] = _apply(op, self._constants)
            else:
                self._steps.append(op)
                self._last_reader |= dict.fromkeys((x.name for x in op.get_flattened_inputs()), op)

    @torch.no_grad()
    def predict(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        values = self._constants | {name: torch.tensor(value) for name, value in feeds.items()}
        for op in self._steps:
            values[op.outputs[0].name] = _apply(op, values)
            for name in {x.name for x in op.get_flattened_inputs()}:
                if self._last_reader[name] is op:
                    del values[name]
        return {self._output: values[self._output].numpy()}


def _constant(value: Any) -> Any:
    """Numbers that are computed with become float32, and sizes and axes stay integers."""
    if isinstance(value, str):
        return value
    array = np.array(value)
    return torch.from_numpy(array if array.dtype in (np.int32, bool) else array.astype(np.float32))


def _apply(op: Any, values: Mapping[str, Any]) -> Tensor:
    arguments = {
        key: [values[x.name] for x in each] if isinstance(each, list | tuple) else values[each.name]
        for key, each in op.inputs.items()
    }
    result = OPERATORS[op.op_type](**arguments)
    return result.half().float() if op.outputs[0].dtype.__name__ == FLOAT16 else result
