"""Other tools' TFLite files give their whole-image result, or are refused."""

import subprocess
import sys

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import hetgan_edge
from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.denoiser import open_bytes
from tests.support import distance, photo, save_image

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


class Layers:
    """Builds a float file of square images. A tensor is its index and its shape."""

    def __init__(self, side):
        self.file, self.side, self.rng = TFLiteBuilder(), side, np.random.default_rng(0)

    def op(self, name, inputs, shape=None, options=None, dtype=np.float32):
        """Lists among `inputs` are constants. The shape is the first tensor's, unless given."""
        shape = shape or next(each[1] for each in inputs if isinstance(each, tuple))
        indices = [each[0] if isinstance(each, tuple) else self.constant(each) for each in inputs]
        output = self.file.tensor(shape, dtype)
        return self.file.operator(name, 1, indices, output, options), shape

    def constant(self, value):
        return self.file.constant(np.int32(value) if isinstance(value, list | int) else value)

    def weights(self, *shape):
        return self.rng.normal(0, 0.2, shape).astype(np.float32)

    def conv(self, x, k=3, stride=1, padding=SAME, channels=3):
        batch, side, _, depth = x[1]
        side = side // stride if padding == SAME else side - k + 1
        inputs = [x, self.weights(channels, k, k, depth), self.weights(channels)]
        options = schema.Conv2DOptionsT(padding, stride, stride)
        return self.op("CONV_2D", inputs, [batch, side, side, channels], options)

    def sized(self, side, channels=3):
        return [1, side, side, channels]


def pooled(n, x, block):
    options = schema.Pool2DOptionsT(VALID, block, block, block, block)
    return n.op("AVERAGE_POOL_2D", [x], n.sized(n.side // block), options)


def resized(n, x, name, options):
    return n.op(name, [n.conv(pooled(n, x, 2)), [n.side] * 2], x[1], options)


def transposed(n, x, size=None):
    inputs = [size or x[1], n.weights(3, 3, 3, 3), n.conv(x, stride=2)]
    return n.op("TRANSPOSE_CONV", inputs, x[1], schema.TransposeConvOptionsT(SAME, 2, 2))


def mirrored(n, x):
    amounts, options = [[0, 0], [2, 2], [2, 2], [0, 0]], schema.MirrorPadOptionsT()
    return n.conv(n.op("MIRROR_PAD", [x, amounts], n.sized(n.side + 4), options), 5, 1, VALID)


def dilated(n, x):
    half = n.side // 2 + 2
    spread = n.op("SPACE_TO_BATCH_ND", [x, [2, 2], [[2, 2], [2, 2]]], [4, half, half, 3])
    return n.op("BATCH_TO_SPACE_ND", [n.conv(spread, 3, 1, VALID), [2, 2], [[0, 0]] * 2], x[1])


def shuffled(n, x):
    packed = n.op("SPACE_TO_DEPTH", [x], n.sized(n.side // 4, 48), schema.SpaceToDepthOptionsT(4))
    inputs = [n.conv(packed, channels=48)]
    return n.op("DEPTH_TO_SPACE", inputs, x[1], schema.DepthToSpaceOptionsT(4))


def shuffled_by_reshaping(n, x):
    half = n.side // 2
    split = [1, half, half, 2, 2, 3]
    blocks = n.op("RESHAPE", [n.conv(x, stride=2, channels=12), split], split)
    rows = n.op("TRANSPOSE", [blocks, [0, 1, 3, 2, 4, 5]], [1, half, 2, half, 2, 3])
    return n.op("RESHAPE", [rows, x[1]], x[1])


def shifted(n, x):
    wide = n.op("PAD", [x, [[0, 0], [0, 3], [0, 3], [0, 0]]], n.sized(n.side + 3))
    options = schema.StridedSliceOptionsT(endMask=15)
    return n.op("STRIDED_SLICE", [wide, [0, 3, 3, 0], [0] * 4, [1] * 4], x[1], options)


def gated(n, x, axes):
    shape = [1 if axis in axes else count for axis, count in enumerate(x[1])]
    return n.op("MUL", [x, n.op("MEAN", [x, axes], shape, schema.ReducerOptionsT(True))])


# Each with its stride and receptive radius, counting a 3x3 convolution on either side.
LOCAL = {
    "mirror padding": (mirrored, 1, 4),
    "dilation by batches": (dilated, 1, 4),
    "transposed": (transposed, 2, 4),
    "shuffles": (shuffled, 4, 9),
    "shuffle by reshaping": (shuffled_by_reshaping, 2, 4),
    "shift": (shifted, 1, 5),
    "channel mean": (lambda n, x: gated(n, x, [3]), 1, 2),
    "nearest": (
        lambda n, x: resized(
            n, x, "RESIZE_NEAREST_NEIGHBOR", schema.ResizeNearestNeighborOptionsT(False, True)
        ),
        2,
        5,
    ),
    "bilinear": (
        lambda n, x: resized(n, x, "RESIZE_BILINEAR", schema.ResizeBilinearOptionsT(False, True)),
        2,
        5,
    ),
}
GLOBAL = {
    "MEAN": lambda n, x: gated(n, x, [1, 2]),
    "AVERAGE_POOL_2D": lambda n, x: n.op("MUL", [x, pooled(n, x, n.side)]),
    "RESIZE_BILINEAR": lambda n, x: resized(
        n, x, "RESIZE_BILINEAR", schema.ResizeBilinearOptionsT(True)
    ),
    "CUMSUM": lambda n, x: n.op("CUMSUM", [x, 1], options=schema.CumsumOptionsT()),
    "a ramp": lambda n, x: n.op("ADD", [x, n.weights(n.side, 1)]),
    "a halo of over half the tile": lambda n, x: n.conv(x, 25),
}


def opened(block, side, dynamic=False):
    n = Layers(side)
    noisy = n.file.tensor(n.sized(side), np.float32)
    data = n.file.finish(
        {"noisy": noisy}, {"denoised": n.conv(block(n, n.conv((noisy, n.sized(side)))))[0]}, {}
    )
    if dynamic:
        model, builder = schema.ModelT.InitFromPackedBuf(data), flatbuffers.Builder()
        model.subgraphs[0].tensors[noisy].shapeSignature = [1, -1, -1, 3]
        builder.Finish(model.Pack(builder), b"TFL3")
        data = bytes(builder.Output())
    return open_bytes(data, "m.tflite", 1)


IMAGE = np.random.default_rng(1).random((64, 64, 3), np.float32)


@pytest.mark.parametrize("name", LOCAL)
def test_the_geometry_is_measured_and_static_tiles_join_exactly(name):
    block, stride, radius = LOCAL[name]
    denoiser = opened(block, 32)
    geometry = denoiser.engine.geometry
    assert (geometry.stride, geometry.halo) == (stride, Geometry(stride, radius).halo)
    assert distance(denoiser(IMAGE), opened(block, 64).engine.run(IMAGE)) < 1e-5


@pytest.mark.parametrize("cause", GLOBAL)
def test_a_static_file_that_cannot_be_tiled_takes_only_what_fits(cause):
    denoiser, small = opened(GLOBAL[cause], 24), IMAGE[:24, :24]
    np.testing.assert_array_equal(denoiser(small), denoiser.engine.run(small))
    with pytest.raises(hetgan_edge.InputError, match=r"cannot be tiled.*does not fit"):
        denoiser(IMAGE)


def test_a_dynamic_file_that_sees_the_whole_image_runs_whole():
    denoiser = opened(GLOBAL["MEAN"], 16, dynamic=True)
    whole = opened(GLOBAL["MEAN"], 61).engine.run(IMAGE[:61, :61])
    assert distance(denoiser(IMAGE[:61, :61], tile=24), whole) < 1e-5


def test_a_dynamic_file_that_computes_its_sizes_is_tiled():
    def block(n, x):
        size = n.op("SHAPE", [x], [4], schema.ShapeOptionsT(schema.TensorType.INT32), np.int32)
        return transposed(n, x, size)

    denoiser = opened(block, 16, dynamic=True)
    assert len(denoiser.plan(64, 64, 24)) > 4
    assert distance(denoiser(IMAGE, 24), opened(transposed, 64).engine.run(IMAGE)) < 1e-5


def test_weights_that_lie_after_the_flatbuffer_are_read():
    usual = opened(mirrored, 32)
    model, tail, start = schema.ModelT.InitFromPackedBuf(usual.data), b"", 1 << 16
    for buffer in (buffer for buffer in model.buffers if buffer.data is not None):
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail, buffer.data = tail + bytes(buffer.data).ljust(1 << 12, b"\0"), None
    (builder := flatbuffers.Builder()).Finish(model.Pack(builder), b"TFL3")
    large = open_bytes(bytes(builder.Output()).ljust(start, b"\0") + tail, "m.tflite", 1)
    np.testing.assert_array_equal(large(IMAGE), usual(IMAGE))


def test_batch_statistics_are_refused():
    with pytest.raises(hetgan_edge.InputError, match="training mode"):
        opened(lambda n, x: gated(n, gated(n, x, [0, 1, 2]), [0, 1, 2]), 16)


def test_it_runs_with_neither_torch_nor_onnx(tmp_path):
    (tmp_path / "m.tflite").write_bytes(opened(mirrored, 32).data)
    program = (
        "import sys; sys.modules.update(torch=None, onnx=None, onnxruntime=None, scipy=None)\n"
        "import hetgan_edge; hetgan_edge.denoise(sys.argv[1], model=sys.argv[2])"
    )
    source = save_image(tmp_path / "a.png", photo(40, 40))
    subprocess.run([sys.executable, "-c", program, source, tmp_path / "m.tflite"], check=True)
    assert (tmp_path / "a.denoised.png").exists()
