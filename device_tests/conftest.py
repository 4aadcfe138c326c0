"""Start this suite with `device_tests/run.sh`, which fetches its programs and confines it."""

import os
import socket
from functools import cache
from pathlib import Path

import pytest
import torch

from device_tests.support import with_libraries
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import Source, open_source
from hetgan_edge.models.weights import FAMILIES
from hetgan_edge.outputs import write_files
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.tasks.declared import Declared
from tests.conftest import clean, cli, data, model  # noqa: F401
from tests.random_models import BLOCKS, conv, seq
from tests.support import Net, export

SCALING = ("strided", "transposed into concat", "shuffles", "average", "leaky", "prelu", "gate")

BUNDLED = {"hetgan": "hetgan-mse-25", "dense": "dense-v2-25", "edge": "edge-photo"}


def source_of(family):
    """A family's bundled model, or seeded weights on the operators that no family uses."""
    if family != "operators":
        return open_source(BUNDLED[family])
    torch.manual_seed(0)
    body = seq(conv(3), *(BLOCKS[name]() for name in SCALING), conv(8, 3))
    network = Net(lambda m, x: x - m.a(x), a=body)
    return Source(family, read_onnx(export(network), family), Declared(), "")


@pytest.fixture(scope="session", autouse=True)
def tools():
    if [name for _, name in socket.if_nameindex() if _is_up(name)] != ["lo"]:
        pytest.exit("run device_tests/run.sh: this suite must have loopback and nothing else", 2)
    return Path(os.environ["HETGAN_EDGE_CACHE"])


@pytest.fixture
def vulkan(tools):
    return with_libraries(
        tools, VK_ICD_FILENAMES=str(tools / "host/usr/share/vulkan/icd.d/lvp_icd.json")
    )


def _is_up(interface):
    import fcntl

    with socket.socket() as handle:
        get_flags = 0x8913
        return fcntl.ioctl(handle, get_flags, interface.encode().ljust(40, b"\0"))[16] & 1


@cache
def export_of(family):
    source = source_of(family)
    exporter = Exporter(as_it_is(source))
    exporter.tile = (max(64, 2 * exporter.geometry.halo + 4 * exporter.geometry.stride),) * 2
    return exporter(SETTINGS["int8-ptq"], "int8")


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """For a family's name: its int8 files, by suffix."""

    @cache
    def files(family):
        contents = export_of(family).files(tmp_path_factory.mktemp(family))
        write_files(contents)
        return {path.suffix[1:]: path for path in contents}

    return files


@pytest.fixture(params=[*FAMILIES, "operators"])
def files(request, exported):
    return exported(request.param)


@pytest.fixture(params=[*FAMILIES, "operators"])
def int8_export(request):
    return export_of(request.param)
