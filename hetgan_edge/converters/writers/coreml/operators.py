"""How each operator is emitted in MIL, Core ML's intermediate language."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops import general, lowered, pointwise, resampling, windows

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
ARITHMETIC = {"div": "real_div"}
SAMPLING = {
    "half_pixel": "UNALIGN_CORNERS",
    "asymmetric": "DEFAULT",
    "align_corners": "STRICT_ALIGN_CORNERS",
}


@dataclass(frozen=True)
class Emitter:
    """`mb` is MIL's builder, and `dtype` is that of every float."""

    mb: Any
    graph: ir.Graph
    sizes: Mapping[str, ir.Pair]
    dtype: type[np.floating[Any]]

    def __call__(self, node: ir.Node, inputs: list[Any]) -> Any:
        mb, x = self.mb, inputs[0]
        match op := node.op:
            case windows.Conv():
                return self._convolution(node, op, x)
            case windows.MaxPool(span, stride):
                return mb.max_pool(x=x, kernel_sizes=span, strides=(stride,) * 2, **_padding(op))
            case windows.Pad((top, left), (bottom, right), fill):
                assert fill != "lowest"
                mode = "constant" if fill == "zeros" else fill
                amounts = top, bottom, left, right
                return mb.pad(x=x, pad=amounts, mode=mode, constant_val=self.dtype(0))
            case windows.Crop((top, left), (bottom, right)):
                return mb.crop(x=x, crop_height=(top, bottom), crop_width=(left, right))
            case pointwise.Arithmetic(kind):
                return getattr(mb, ARITHMETIC.get(kind, kind))(x=x, y=inputs[1])
            case pointwise.Concat():
                return mb.concat(values=inputs, axis=1)
            case pointwise.Clip() | lowered.Convert():
                return x
            case pointwise.LeakyRelu(slope):
                return mb.leaky_relu(x=x, alpha=self.dtype(slope))
            case pointwise.Activation(kind):
                return self._activation(kind, x)
            case pointwise.Softmax():
                return mb.softmax(x=x, axis=1)
            case resampling.DepthToSpace(block):
                return mb.depth_to_space(x=x, block_size=block)
            case resampling.SpaceToDepth(block):
                return mb.space_to_depth(x=x, block_size=block)
            case resampling.Enlarge() | resampling.Stretch():
                height, width = self.sizes[node.output]
                size = {"target_size_height": height, "target_size_width": width}
                return mb.resize_bilinear(x=x, sampling_mode=SAMPLING[op.coordinates], **size)
            case resampling.Reduce(reduction):
                axes = op.axes(channels_last=False)
                return getattr(mb, f"reduce_{reduction}")(x=x, axes=axes, keep_dims=True)
            case general.Join(axis):
                return mb.concat(values=inputs, axis=axis + 1)
            case general.Rearrange() | general.Gather() | general.MatMul() | general.Table():
                values = self._general(op, *(mb.transpose(x=each, perm=TO_NHWC) for each in inputs))
                shape = 1, *self.sizes[node.output], self.graph.shapes[node.output].channels
                return mb.transpose(x=mb.reshape(x=values, shape=shape), perm=TO_NCHW)
            case lowered.Slice() | lowered.Reshape():
                raise AssertionError("Core ML needs neither")
            case _:
                assert_never(op)

    def parameters(self, params: ir.QParams) -> dict[str, Any]:
        scale = max(params.scale, float(np.finfo(self.dtype).smallest_subnormal))
        return {"scale": self.dtype(scale), "zero_point": np.int8(params.zero_point)}

    def clamped(self, x: Any, node: ir.Node) -> Any:
        """An integer tensor's own range makes most clamps needless."""
        (low, high), params = node.clamp, self.graph.qparams.get(node.output)
        if params:
            low = low if low > params.limits[0] + params.scale / 2 else -math.inf
            high = high if high < params.limits[1] - params.scale / 2 else math.inf
        if (low, high) in (ir.UNCLAMPED, ir.RELU):
            return x if low else self.mb.relu(x=x)
        largest = float(np.finfo(self.dtype).max)
        limits = self.dtype(max(low, -largest)), self.dtype(min(high, largest))
        return self.mb.clip(x=x, alpha=limits[0], beta=limits[1])

    def _convolution(self, node: ir.Node, op: ir.Conv, x: Any) -> Any:
        mb, order = self.mb, (1, 0, 2, 3) if op.transposed else (0, 1, 2, 3)
        weight, bias = op.weight.transpose(order).astype(self.dtype, "C"), op.bias
        if op.weight_scale is not None:
            weight = mb.constexpr_affine_dequantize(
                quantized_data=np.ascontiguousarray(op.integers().transpose(order)),
                zero_point=np.int8(0),
                scale=op.weight_scale.astype(self.dtype),
                axis=order[0],
            )
            if params := self.graph.qparams.get(node.inputs[0]):
                bias = op.bias_integers(params.scale) * op.weight_scale * params.scale
        return (mb.conv_transpose if op.transposed else mb.conv)(
            x=x,
            weight=weight,
            bias=bias.astype(self.dtype),
            strides=(op.stride,) * 2,
            dilations=op.dilation,
            groups=len(op.weight) if op.depthwise else 1,
            **_padding(op),
        )

    def _activation(self, kind: pointwise.ActivationKind, x: Any) -> Any:
        mb = self.mb
        match kind:
            case "sigmoid" | "tanh" | "exp" | "sin" | "cos" | "sqrt":
                return getattr(mb, kind)(x=x)
            case "log" | "reciprocal":
                return (mb.log if kind == "log" else mb.inverse)(x=x, epsilon=self.dtype(0))
            case "elu":
                return mb.elu(x=x, alpha=self.dtype(1))
            case "gelu" | "gelu_tanh":
                return mb.gelu(x=x, mode="EXACT" if kind == "gelu" else "TANH_APPROXIMATION")
            case "mish":
                return mb.mul(x=x, y=mb.tanh(x=mb.softplus(x=x)))
            case _:
                assert_never(kind)

    def _general(
        self,
        op: general.Rearrange | general.Gather | general.MatMul | general.Table,
        x: Any,
        *others: Any,
    ) -> Any:
        """On NHWC tensors. The values are in order, whatever their shape."""
        mb = self.mb
        match op:
            case general.Rearrange():
                cut = op.cut(math.prod(x.shape))
                assert cut
                x = mb.reshape(x=x, shape=cut[0])
                x = x if cut[0] == cut[1] else mb.slice_by_size(x=x, begin=op.starts, size=cut[1])
                return mb.transpose(x=x, perm=op.order)
            case general.Gather():
                return mb.gather(x=mb.reshape(x=x, shape=(-1, op.run)), indices=op.indices, axis=0)
            case general.MatMul():
                return mb.matmul(x=x, y=others[0], transpose_x=bool(op.transposed))
            case general.Table():
                spread = mb.reshape(x=x, shape=op.lengths)
                return getattr(mb, op.kind)(x=spread, y=op.values.astype(self.dtype))


def _padding(op: ir.Conv | windows.MaxPool) -> dict[str, Any]:
    (top, left), (bottom, right) = op.padding, windows.trailing_padding(op)
    return {"pad_type": "custom", "pad": (top, bottom, left, right)}
