"""Start this suite with `device_tests/run.sh`, which fetches its programs and confines it."""

import os
import socket
from pathlib import Path

import pytest
import torch

from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.models.catalogue import list_models
from hetgan_edge.models.dense import DenseNetwork
from hetgan_edge.models.weights import FAMILIES
from hetgan_edge.operations.exporter import Exporter
from hetgan_edge.operations.source import Source, open_source
from hetgan_edge.outputs import write_files
from hetgan_edge.quant.settings import SETTINGS
from tests.conftest import cli  # noqa: F401
from tests.random_models import BLOCKS, conv, seq
from tests.support import Net, export, randomised

SCALING = ("strided", "transposed into concat", "shuffles", "average", "leaky", "prelu", "gate")

# With seeded weights: a family that has no bundled model, and the operators that no family uses.
UNTRAINED = {
    "dense": lambda: randomised(DenseNetwork(3, blocks=2, separable=True)),
    "operators": lambda: Net(
        lambda m, x: x - m.a(x), a=seq(conv(3), *(BLOCKS[n]() for n in SCALING), conv(8, 3))
    ),
}


@pytest.fixture(scope="session", autouse=True)
def tools():
    if [name for _, name in socket.if_nameindex() if _is_up(name)] != ["lo"]:
        pytest.exit("run device_tests/run.sh: this suite must have loopback and nothing else", 2)
    return Path(os.environ["HETGAN_EDGE_CACHE"])


def _is_up(interface):
    import fcntl

    with socket.socket() as handle:
        get_flags = 0x8913
        return fcntl.ioctl(handle, get_flags, interface.encode().ljust(40, b"\0"))[16] & 1


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """For a family's name: its int8 files, by suffix."""
    made = {}

    def files(family):
        if family not in made:
            torch.manual_seed(0)
            names = [card.name for card in list_models() if card.layout.family == family]
            source = (
                open_source(names[0])
                if names
                else Source(family, read_onnx(export(UNTRAINED[family]()), family), None, "")
            )
            exporter = Exporter(source, GaussianNoise())
            exporter.tile = max(64, 2 * exporter.geometry.halo + 4 * exporter.geometry.stride)
            contents = exporter(SETTINGS["int8-ptq"], "int8").files(tmp_path_factory.mktemp(family))
            write_files(contents)
            made[family] = {path.suffix[1:]: path for path in contents}
        return made[family]

    return files


@pytest.fixture(params=[*FAMILIES, "operators"])
def files(request, exported):
    return exported(request.param)
