"""Writing the page's folder. web_tests/ runs it, with the real npm package."""

import base64
import hashlib
import io
import os
import re
import tarfile

import numpy as np
import pytest
import torch

from hetgan_edge import open_denoiser
from hetgan_edge.cards import FileCard
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.errors import InputError
from hetgan_edge.outputs import write_files
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.litert.tile import with_tile
from hetgan_edge.web import litert_js
from hetgan_edge.web.litert_js import ARCHIVE, MEMBERS, PACKAGE
from hetgan_edge.web.page import prepare_page
from hetgan_edge.web.resizing import size_changes
from tests.converters.single_layers import spatial_attention
from tests.support import Net, export, exporter_for

FILES = {name: open_denoiser(name, 1) for name in ("edge-tiny-25", "edge-25")}
CARD = FILES["edge-25"].engine.card
posix = pytest.mark.skipif(os.name != "posix", reason="npm is stood in for by a shell script")


@pytest.fixture(autouse=True)
def cached(tmp_path, monkeypatch):
    """Where the package is kept. It is not there yet, and there is no npm."""
    monkeypatch.setenv("HETGAN_EDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "cache" / ARCHIVE


@pytest.fixture
def archive(monkeypatch):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for member in MEMBERS.values():
            tar.addfile(tarfile.TarInfo(member))
    digest = base64.b64encode(hashlib.sha512(file.getvalue()).digest()).decode()
    monkeypatch.setattr(litert_js, "SHA512", digest)
    return file.getvalue()


def install_npm(folder, script):
    (folder / "npm").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "npm").chmod(0o755)


def test_a_cached_runtime_needs_no_npm_and_an_earlier_page_is_replaced(tmp_path, cached, archive):
    write_files({cached: archive})
    for file in FILES.values():
        page = prepare_page(tmp_path / "site")
        write_files(page.files(file.engine.card, file.data))
    assert (page.folder / "model.tflite").read_bytes() == file.data
    assert sorted(page.folder.iterdir()) == sorted(page.paths)
    assert FileCard.model_validate_json((page.folder / "model.json").read_bytes()) == CARD


@pytest.mark.parametrize("name", ["index.html", "style.css", "model.tflite"])
def test_someone_elses_file_is_not_replaced(tmp_path, name):
    write_files({tmp_path / "site" / name: b"mine"})
    with pytest.raises(InputError, match=f"{name}: exists, and is not from an earlier --web"):
        prepare_page(tmp_path / "site")


def test_without_npm_the_error_says_what_to_do(tmp_path, cached):
    with pytest.raises(InputError, match=f"npm pack {PACKAGE}.*{re.escape(str(cached))}"):
        prepare_page(tmp_path / "site")
    assert not (tmp_path / "site").exists()


@posix
def test_npms_failure_is_passed_on(tmp_path):
    install_npm(tmp_path, "echo npm error code ENOTFOUND >&2; exit 1")
    with pytest.raises(InputError, match=r"could not fetch \(npm error code ENOTFOUND\)"):
        prepare_page(tmp_path / "site")


@posix
def test_another_package_is_neither_used_nor_kept(tmp_path, cached):
    install_npm(tmp_path, f"echo other > {ARCHIVE}")
    with pytest.raises(InputError, match="checksum differs"):
        prepare_page(tmp_path / "site")
    assert not cached.exists()
    write_files({cached: b"cut short"})
    with pytest.raises(InputError, match="checksum differs; delete it"):
        prepare_page(tmp_path / "site")


def test_the_size_changes_give_the_file_that_the_runtime_here_makes():
    file = FILES["edge-25"]
    resized = bytearray(file.data)
    numbers = np.frombuffer(resized, "<i4", len(resized) // 4)
    down, across = ((side - CARD.tile) // CARD.stride for side in (8, 200))
    for index, taller, wider in size_changes(file.data, CARD):
        numbers[index] += down * taller + across * wider
    assert resized == with_tile(file.engine.file, CARD.tile, 8, 200)


def test_a_model_that_rounds_its_sizes_keeps_its_tile():
    network = Net(spatial_attention, a=torch.nn.Conv2d(3, 3, 3, 2))
    files = exporter_for(read_onnx(export(network), "m"), 96)(SETTINGS["fp32"])
    assert size_changes(files.contents("tflite"), files.card) is None
