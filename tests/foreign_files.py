"""TFLite files of the kind that other tools write: no card, and their own conventions."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder


def box_blur(path, dtype=np.float32, scale=None, zero_point=0, side=16):
    """A 3x3 mean, between tensors of this type and grid."""
    file = TFLiteBuilder()
    ends = [file.tensor([1, side, side, 3], dtype, scale and [scale], zero_point) for _ in range(2)]
    inner = [file.tensor([1, side, side, 3], np.float32) for _ in range(2)] if scale else ends
    if scale:
        file.operator("DEQUANTIZE", 2, ends[:1], inner[0])
    _blur(file, *inner, schema.Padding.SAME)
    if scale:
        file.operator("QUANTIZE", 2, inner[1:], ends[1])
    path.write_bytes(file.finish({"noisy": ends[0]}, {"denoised": ends[1]}, {}))
    return path


def mirror_padded(path):
    file = TFLiteBuilder()
    noisy, padded, denoised = (file.tensor([1, n, n, 3], np.float32) for n in (16, 18, 16))
    amounts = file.constant(np.array([(0, 0), (1, 1), (1, 1), (0, 0)], np.int32))
    file.operator(
        "MIRROR_PAD",
        1,
        [noisy, amounts],
        padded,
        schema.MirrorPadOptionsT(schema.MirrorPadMode.SYMMETRIC),
    )
    _blur(file, padded, denoised, schema.Padding.VALID)
    path.write_bytes(file.finish({"noisy": noisy}, {"denoised": denoised}, {}))
    return path


def hybrid(path):
    """Int8 weights between float tensors: the convolution takes scratch tensors to run."""
    file = TFLiteBuilder()
    noisy, denoised = (file.tensor([1, 16, 16, 3], np.float32) for _ in range(2))
    kernel = file.constant(np.eye(3, dtype=np.int8).reshape(3, 1, 1, 3) * 100, [0.01])
    inputs = [noisy, kernel, file.constant(np.zeros(3, np.float32))]
    options = schema.Conv2DOptionsT(schema.Padding.SAME, 1, 1, schema.ActivationFunctionType.TANH)
    file.operator("CONV_2D", 2, inputs, denoised, options)
    path.write_bytes(file.finish({"noisy": noisy}, {"denoised": denoised}, {}))
    return path


def _blur(file, source, target, padding):
    kernel, bias = np.full((1, 3, 3, 3), 1 / 9, np.float32), np.zeros(3, np.float32)
    inputs = [source, file.constant(kernel), file.constant(bias)]
    file.operator(
        "DEPTHWISE_CONV_2D", 1, inputs, target, schema.DepthwiseConv2DOptionsT(padding, 1, 1, 1)
    )
