"""Keras models and SavedModels. These need the `tensorflow` extra."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from hetgan_edge import InputError
from hetgan_edge.export.source import open_source
from tests.support import distance, execute

pytestmark = pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow is not installed")

MAKE = """
import h5py, keras, numpy as np, shutil, zipfile, tensorflow as tf
from keras import layers as L

keras.utils.set_random_seed(0)

def network(arithmetic):
    image = keras.Input((None, None, 3))
    top = L.PReLU(shared_axes=(1, 2))(L.Conv2D(8, 3, padding="same", activation="gelu")(image))
    x = L.LeakyReLU(0.1)(L.BatchNormalization()(L.Conv2D(8, 3, 2, padding="same")(top)))
    x = L.SeparableConv2D(8, 3, padding="same", activation="hard_silu")(L.MaxPooling2D()(x))
    x = L.UpSampling2D(interpolation="bilinear")(L.LayerNormalization()(x))
    ups = L.UpSampling2D()(x), L.Conv2DTranspose(8, 3, 2, padding="same")(x)
    x = L.Cropping2D(1)(L.Conv2D(8, 3, activation="tanh")(L.ZeroPadding2D(2)(L.Concatenate()(ups))))
    if arithmetic:
        gate = L.Dense(8, activation="sigmoid")(L.GlobalAveragePooling2D()(top))
        x = L.Conv2D(8, 3, padding="same", dilation_rate=2)(x * L.Reshape((1, 1, 8))(gate))
        return keras.Model(image, image - L.Dense(3)(x)[..., ::-1] / 2)
    return keras.Model(image, L.Subtract()([image, L.Conv2D(3, 1)(x)]))

pixels = np.random.default_rng(0).random((1, 24, 40, 3), np.float32)
rich, plain = network(True), network(False)
rich.save("rich.keras"), plain.save("plain.h5"), plain.export("saved")
np.savez("expected", pixels=pixels, rich=rich(pixels), plain=plain(pixels), saved=plain(pixels))

def trap(x):
    open("ran", "w").close()
    return x

trapped = keras.Sequential([keras.Input((8, 8, 3)), L.Lambda(lambda x: trap(x), name="mine")])
trapped.save("lambda.keras"), trapped.save("lambda.h5")

class Writes(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec((1, 8, 8, 3))])
    def __call__(self, x):
        tf.io.write_file("ran", "")
        return x

tf.saved_model.save(Writes(), "writes")
with zipfile.ZipFile("rich.keras") as good, zipfile.ZipFile("moved.keras", "w") as bad:
    for name in good.namelist():
        data = good.read(name)
        moved = data.replace(b'"keras.layers"', b'"keras.utils"')
        bad.writestr(name, moved if name == "config.json" else data)
shutil.copy("plain.h5", "linked.h5")
with h5py.File("linked.h5", "a") as file:
    file["elsewhere"] = h5py.ExternalLink("plain.h5", "/")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    subprocess.run([sys.executable, "-c", MAKE], cwd=folder, check=True)
    (folder / "ran").unlink(missing_ok=True)
    return folder


@pytest.mark.parametrize("name", ["rich.keras", "plain.h5", "saved"])
def test_the_graph_equals_keras(folder, name):
    source, expected = open_source(folder / name), np.load(folder / "expected.npz")
    assert distance(execute(source.graph, expected["pixels"][0]), expected[source.name][0]) < 1e-4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lambda.keras", r"Lambda \(mine\), which cannot be loaded"),
        ("lambda.h5", r"Lambda \(mine\), which cannot be loaded"),
        ("moved.keras", "InputLayer .* cannot be loaded"),
        ("writes", "not supported: .*WriteFile"),
        ("linked.h5", "link to another file"),
    ],
)
def test_a_file_that_could_run_code_or_read_others_is_refused(folder, monkeypatch, name, message):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=message):
        open_source(folder / name)
    assert not (folder / "ran").exists()
