"""As a program, `worker.py SOURCE FOLDER HEIGHT WIDTH` converts a Keras model to TFLite.

It writes `model.tflite`, and in `sample.npz` an image and what the model itself makes of it.
It runs in a process of its own, since TensorFlow and PyTorch do not share one well. Keras and
TensorFlow run whatever a model's file names, so the file is read as data first, and refused
unless it names only layers and operators that do arithmetic. A refusal exits with status 3.
"""

import io
import json
import shutil
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

REFUSED = 3

# A converter for the model, the model as a function, and the shape of an input that it takes.
Opened = tuple[Any, Any, tuple[int, ...]]

# Where Keras defines the classes that a model may name.
KERAS_MODULES = tuple(
    f"keras.src.{name}"
    for name in """models.functional models.model models.sequential layers.convolutional
    layers.pooling ops.numpy ops.nn ops.math
    layers.activations layers.merging layers.normalization layers.reshaping layers.regularization
    layers.core.input_layer layers.core.dense layers.core.identity layers.preprocessing.rescaling
    initializers regularizers constraints dtype_policies""".split()
)
KERAS_VALUES = set(
    "Functional __keras_tensor__ __tuple__ __slice__ __ellipsis__ __numpy__ __tensor__".split()
)

TENSORFLOW_OPERATORS = set(
    """Abs Add AddN AddV2 AssignVariableOp AvgPool BatchToSpaceND BiasAdd BroadcastTo Cast
    ClipByValue ConcatV2 Const Conv2D Conv2DBackpropInput DepthToSpace DepthwiseConv2dNative
    DisableCopyOnRead Elu Erf Erfc Exp ExpandDims Fill FloorDiv FloorMod FusedBatchNormV3 GatherV2
    Identity IdentityN LeakyRelu MatMul Max MaxPool Maximum Mean Minimum MirrorPad Mul Neg NoOp
    Pack Pad PadV2 PartitionedCall Placeholder Pow Prod ReadVariableOp RealDiv Relu Relu6 Reshape
    ResizeBilinear ResizeNearestNeighbor RestoreV2 ReverseV2 Rsqrt Select SelectV2 Shape
    ShardedFilename Sigmoid Slice SpaceToBatchND SpaceToDepth Split SplitV Sqrt Square
    SquaredDifference Squeeze StatefulPartitionedCall StaticRegexFullMatch StopGradient
    StridedSlice StringJoin Sub Sum Tanh Tile Transpose VarHandleOp VarIsInitializedOp""".split()
)
# Every SavedModel holds these, to write checkpoints. They are taken out before it is loaded.
SAVERS = {"SaveV2", "MergeV2Checkpoints"}


def refuse(reason: str) -> None:
    print(reason)
    sys.exit(REFUSED)


def foreign_parts(config: Any) -> Iterator[str]:
    """The classes and functions in a model's configuration that are not plainly Keras's own."""
    if isinstance(config, dict) and "class_name" in config and not _is_plain(config):
        inner = config.get("config")
        yield f"{config['class_name']} ({inner.get('name') if isinstance(inner, dict) else inner})"
    elif isinstance(config, dict | list):
        for part in config.values() if isinstance(config, dict) else config:
            yield from foreign_parts(part)


def _is_plain(config: dict[str, Any]) -> bool:
    import keras

    name, module = config["class_name"], config.get("module")
    function = name == "function"
    if function:
        name, module = config["config"], "keras.activations" if module == "builtins" else module
    if module is None:  # As in an .h5 file.
        if name in KERAS_VALUES:
            return True
        homes: list[Any] = [keras.layers, keras.models, keras.initializers, keras.regularizers]
        homes += [keras.constraints, keras.dtype_policies]
    else:
        # It must be where the file says: otherwise Keras looks there for its `registered_name`.
        homes = [sys.modules.get(module)]
    found = next((getattr(home, name) for home in homes if hasattr(home, name)), None)
    place = getattr(found, "__module__", "")
    if function:
        return place == "keras.src.activations.activations"
    return isinstance(found, type) and place.startswith(KERAS_MODULES)


def check_weights(file: Any) -> None:
    """HDF5 can stand for the contents of any other file."""
    import h5py

    for name in file:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            refuse("its weights link to another file")
        if isinstance(item := file[name], h5py.Group):
            check_weights(item)
        elif item.external or item.is_virtual:
            refuse("its weights lie in another file")


def without_groups(config: Any) -> Any:
    """Keras 2 wrote `groups: 1` for layers that have none, and Keras 3 rejects that."""
    if isinstance(config, list):
        return [without_groups(part) for part in config]
    if not isinstance(config, dict):
        return config
    return {k: without_groups(v) for k, v in config.items() if (k, v) != ("groups", 1)}


def open_keras(path: Path, size: list[int], scratch: Path) -> Opened:
    import h5py
    import keras
    import tensorflow as tf

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))
            weights = h5py.File(io.BytesIO(archive.read("model.weights.h5")))
        config.pop("compile_config", None)
    else:
        weights = h5py.File(path, "r")
        if "model_config" not in weights.attrs:
            refuse("holds only weights; save the whole model with model.save('model.keras')")
        config = json.loads(weights.attrs["model_config"])
    check_weights(weights)
    if foreign := ", ".join(dict.fromkeys(foreign_parts(config))):
        refuse(
            f"holds {foreign}, which cannot be loaded without running its code; in your own "
            "program, write a .tflite with tf.lite.TFLiteConverter.from_keras_model, and pass it"
        )
    text = json.dumps(without_groups(config))
    if zipfile.is_zipfile(path):
        copy = scratch / "model.keras"
        with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as changed:
            changed.writestr("config.json", text)
            changed.writestr("model.weights.h5", archive.read("model.weights.h5"))
    else:
        with h5py.File(copy := shutil.copyfile(path, scratch / "model.h5"), "r+") as file:
            file.attrs["model_config"] = text
    model = keras.saving.load_model(copy, compile=False, safe_mode=True)
    shape = image_shape(model.inputs, size)
    # At a static size, the converter keeps dilations and needs less shape arithmetic.
    image = keras.Input(batch_shape=shape)
    return tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, model(image))), model, shape


def open_saved_model(path: Path, size: list[int], scratch: Path) -> Opened:
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    saved = SavedModel.FromString((path / "saved_model.pb").read_bytes())
    foreign: dict[str, None] = {}
    for node in (node for meta in saved.meta_graphs for node in meta.object_graph_def.nodes):
        # An optimiser's state, which only its own class could take back.
        node.ClearField("slot_variables")
    for graph in (meta.graph_def for meta in saved.meta_graphs):
        for nodes in (graph.node, *(function.node_def for function in graph.library.function)):
            for node in nodes:
                if node.op in SAVERS:
                    node.op = "NoOp"
                    node.ClearField("attr"), node.ClearField("input")
                elif node.op not in TENSORFLOW_OPERATORS:
                    foreign[f"{node.op} ({node.name})"] = None
    if foreign:
        refuse(f"holds operators that are not supported: {', '.join(foreign)}")
    shutil.copytree(path / "variables", scratch / "variables")
    (scratch / "saved_model.pb").write_bytes(saved.SerializeToString())
    loaded = tf.saved_model.load(str(scratch))
    serve = loaded.signatures["serving_default"]
    shape = image_shape(tf.nest.flatten(serve.structured_input_signature), size)
    model = tf.function(lambda image: serve(image)).get_concrete_function(tf.TensorSpec(shape))
    return tf.lite.TFLiteConverter.from_concrete_functions([model], loaded), model, shape


def image_shape(inputs: list[Any], size: list[int]) -> tuple[int, ...]:
    if len(inputs) != 1 or len(shape := inputs[0].shape) != 4 or not shape[3]:
        refuse(f"takes {', '.join(str(value.shape) for value in inputs)}, not one NHWC image")
    return 1, shape[1] or size[0], shape[2] or size[1], shape[3]


def export(source: Path, folder: Path, size: list[int]) -> None:
    import numpy as np
    import tensorflow as tf

    if source.is_dir():
        converter, model, shape = open_saved_model(source, size, folder / "saved")
    else:
        converter, model, shape = open_keras(source, size, folder)
    # What TFLite lacks then reaches the reader, which knows some of it and names the rest.
    converter.allow_custom_ops = True
    (folder / "model.tflite").write_bytes(converter.convert())
    # White noise of full contrast overflows some sound models.
    image = 0.35 + 0.3 * np.random.default_rng(0).random(shape, np.float32)
    np.savez(
        folder / "sample.npz",
        image=image[0],
        output=tf.nest.flatten(model(tf.constant(image)))[0][0],
    )


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]), [int(side) for side in sys.argv[3:]])
