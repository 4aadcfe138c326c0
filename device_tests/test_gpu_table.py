"""The table of what GPUs take, against LiteRT's accelerator on a software GPU."""

import json
import subprocess
import sys

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder
from hetgan_edge.runtime.backends import GPU_VERSIONS

TAKEN = """
import json, sys
from hetgan_edge.runtime.litert.gpu import compile_for_gpu
def taken(data):
    try:
        return compile_for_gpu(bytes.fromhex(data)).is_fully_accelerated()
    except RuntimeError:
        return False
print(json.dumps([name for name, data in json.load(sys.stdin).items() if taken(data)]))
"""
X, SHAPE, POOL = "the image", [1, 8, 8, 4], schema.Pool2DOptionsT(0, 1, 1, 3, 3)
PADS, PADDED, DOUBLED = [[0, 0], [1, 1], [1, 1], [0, 0]], [1, 10, 10, 4], [1, 16, 16, 4]

# Inputs, output shape and options. A tuple is the shape of float weights, and a list is integers.
USES = {
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "POW", "SQUARED_DIFFERENCE"), ([X, (4,)], SHAPE, None)),
    **{
        name.upper(): ([X, (4,)], SHAPE, getattr(schema, f"{name}OptionsT")())
        for name in ("Add", "Div", "Mul", "Sub")
    },
    **dict.fromkeys(
        ("MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"),
        ([X, [1, 2]], [1, 1, 1, 4], schema.ReducerOptionsT(True)),
    ),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), ([X], SHAPE, POOL)),
    "CONCATENATION": ([X, X], [1, 8, 8, 8], schema.ConcatenationOptionsT(3)),
    "CONV_2D": ([X, (4, 3, 3, 4), (4,)], SHAPE, schema.Conv2DOptionsT(0, 1, 1)),
    "DEPTHWISE_CONV_2D": (
        [X, (1, 3, 3, 4), (4,)],
        SHAPE,
        schema.DepthwiseConv2DOptionsT(0, 1, 1, 1),
    ),
    "DEPTH_TO_SPACE": ([X], [1, 16, 16, 1], schema.DepthToSpaceOptionsT(2)),
    "FULLY_CONNECTED": ([X, (4, 4), (4,)], SHAPE, schema.FullyConnectedOptionsT(keepNumDims=True)),
    "GATHER": ([X, [3, 2, 1, 0]], SHAPE, schema.GatherOptionsT(3)),
    "GELU": ([X], SHAPE, schema.GeluOptionsT()),
    "LEAKY_RELU": ([X], SHAPE, schema.LeakyReluOptionsT(0.1)),
    "MIRROR_PAD": ([X, PADS], PADDED, schema.MirrorPadOptionsT(schema.MirrorPadMode.REFLECT)),
    "PAD": ([X, PADS], PADDED, None),
    "PADV2": ([X, PADS, (1,)], PADDED, None),
    "PRELU": ([X, (1, 1, 4)], SHAPE, None),
    "RESHAPE": ([X, [1, 4, 16, 4]], [1, 4, 16, 4], None),
    "RESIZE_BILINEAR": ([X, [16, 16]], DOUBLED, schema.ResizeBilinearOptionsT()),
    "RESIZE_NEAREST_NEIGHBOR": ([X, [16, 16]], DOUBLED, schema.ResizeNearestNeighborOptionsT()),
    "SLICE": ([X, [0] * 4, [1, 4, 4, 4]], [1, 4, 4, 4], None),
    "SOFTMAX": ([X], SHAPE, schema.SoftmaxOptionsT(1.0)),
    "SPACE_TO_DEPTH": ([X], [1, 4, 4, 16], schema.SpaceToDepthOptionsT(2)),
    "SPLIT": ([3, X], [1, 8, 8, 2], schema.SplitOptionsT(2)),
    "SPLIT_V": ([X, [4], 3], SHAPE, schema.SplitVOptionsT(1)),
    "STRIDED_SLICE": (
        [X, [0] * 4, [1, 4, 4, 4], [1] * 4],
        [1, 4, 4, 4],
        schema.StridedSliceOptionsT(),
    ),
    "TILE": ([X, [1, 1, 1, 2]], [1, 8, 8, 8], None),
    "TRANSPOSE": ([X, [0, 2, 1, 3]], SHAPE, None),
    "TRANSPOSE_CONV": ([DOUBLED, (4, 2, 2, 4), X], DOUBLED, schema.TransposeConvOptionsT(0, 2, 2)),
}


def one_operator(name, version):
    file = TFLiteBuilder()
    image = file.tensor(SHAPE, np.float32)
    if name.endswith("QUANTIZE"):
        versions, middle = (
            {"QUANTIZE": 1, "DEQUANTIZE": 2, name: version},
            file.tensor(SHAPE, np.int8, [0.01]),
        )
        file.operator("QUANTIZE", versions["QUANTIZE"], [image], middle)
        output = file.operator(
            "DEQUANTIZE", versions["DEQUANTIZE"], [middle], file.tensor(SHAPE, np.float32)
        )
        return file.finish({"noisy": image}, {"denoised": output}, {}).hex()
    inputs, shape, options = USES.get(name, ([X], SHAPE, None))
    values = [np.full(each, 0.1, "f4") if isinstance(each, tuple) else each for each in inputs]
    indices = [
        image
        if each is X
        else file.constant(each if isinstance(each, np.ndarray) else np.array(each, "i4"))
        for each in values
    ]
    output = file.operator(name, version, indices, file.tensor(shape, np.float32), options)
    if name == "SPLIT":  # LiteRT 2.3's accelerator aborts on a split into one part.
        file._graph.operators[-1].outputs.append(other := file.tensor(shape, np.float32))
        total = file.tensor(shape, np.float32)
        output = file.operator("ADD", 1, [output, other], total, schema.AddOptionsT())
    return file.finish({"noisy": image}, {"denoised": output}, {}).hex()


def test_the_accelerator_takes_every_version_in_the_table(vulkan):
    cases = {name: one_operator(name, version) for name, version in GPU_VERSIONS.items()}
    cases["too new"] = one_operator("TRANSPOSE_CONV", GPU_VERSIONS["TRANSPOSE_CONV"] + 1)
    command = [sys.executable, "-c", TAKEN]
    reply = subprocess.check_output(command, input=json.dumps(cases), env=vulkan, text=True)
    # LiteRT 2.3 logs to standard output too.
    (taken,) = (line for line in reply.splitlines() if line.startswith('["'))
    assert json.loads(taken) == list(GPU_VERSIONS)
