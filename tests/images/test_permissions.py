import errno
import os
import struct
import sys

import pytest

import hetgan_edge
from hetgan_edge.outputs import require_writable, write_files
from tests.support import photo, save_image

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")


def mode(path):
    return path.stat().st_mode & 0o7777


@pytest.fixture(autouse=True)
def usual_umask():
    saved = os.umask(0o022)
    yield
    os.umask(saved)


@pytest.fixture
def source(tmp_path):
    return save_image(tmp_path / "in" / "deep" / "a.png", photo(8, 8))


@posix
@pytest.mark.parametrize(
    ("given", "umask", "expected"),
    [
        (0o600, 0o022, 0o600),
        (0o640, 0o022, 0o640),
        (0o400, 0o022, 0o400),
        (0o664, 0o002, 0o664),
        (0o644, 0o077, 0o600),
        (0o4777, 0o022, 0o644),
    ],
)
def test_a_copy_and_its_hidden_file_are_as_private_as_the_photo(
    source, model, monkeypatch, given, umask, expected
):
    source.chmod(given)
    os.umask(umask)
    seen = []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append(os.fstat(file).st_mode & 0o777))
    assert [mode(hetgan_edge.denoise(source, model=model))] == seen == [expected]


@posix
def test_a_hidden_file_starts_private(source, tmp_path, monkeypatch):
    monkeypatch.setattr(type(source), "chmod", lambda *_: None)
    write_files({tmp_path / "copy": b""}, like=source)
    assert mode(tmp_path / "copy") == 0o600


@posix
def test_mirrored_folders_are_as_private_as_the_originals(source, model, tmp_path):
    source.parent.chmod(0o750), source.parent.parent.chmod(0o700)
    hetgan_edge.denoise_files([tmp_path / "in"], tmp_path / "out", model=model)
    assert [mode(tmp_path / name) for name in ("out", "out/deep")] == [0o700, 0o750]


@posix
def test_replacing_a_file_does_not_open_it_up(tmp_path):
    write_files({(path := tmp_path / "report"): b"old"})
    assert mode(path) == 0o644
    path.chmod(0o600)
    write_files({path: b"new"})
    assert (mode(path), path.read_bytes()) == (0o600, b"new")


@posix
def test_a_groups_rights_go_to_no_other_group(source, tmp_path, monkeypatch):
    groups = set(os.getgroups() if os.geteuid() else [1, 2]) - {source.stat().st_gid}
    if not groups:
        pytest.skip("needs a second group")
    os.chown(source, -1, group := min(groups))
    source.chmod(0o640)
    write_files({tmp_path / "same": b""}, like=source)
    assert (mode(tmp_path / "same"), (tmp_path / "same").stat().st_gid) == (0o640, group)

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    write_files({tmp_path / "other": b""}, like=source)
    assert mode(tmp_path / "other") == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX access lists")
def test_the_mask_of_an_access_list_is_not_taken_for_the_groups_rights(source, tmp_path):
    # The owner, one named user, the group, the mask and others.
    entries = (1, 6, -1), (2, 4, os.getuid()), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    rules = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(source, "system.posix_acl_access", rules)
    except OSError:
        pytest.skip("this file system has no access lists")
    write_files({tmp_path / "copy": b""}, like=source)
    assert (mode(source), mode(tmp_path / "copy")) == (0o640, 0o600)


def test_an_unwritable_folder_is_tried_once_even_on_windows(tmp_path, monkeypatch):
    attempts = []

    def refuse(path, *_, **__):
        attempts.append(path)
        assert len(attempts) < 10
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(hetgan_edge.InputError, match="denied"):
        patch.setattr(os, "open", refuse)
        patch.setattr(os, "name", "nt")
        require_writable(tmp_path)
    assert len(attempts) == 1
    require_writable(tmp_path / "new")
    assert not list(tmp_path.iterdir())
