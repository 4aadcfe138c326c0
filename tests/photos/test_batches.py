import errno
import os
import struct
import subprocess
import sys
import threading
import zlib
from itertools import count

import pytest

import hetgan_edge
from hetgan_edge.images import encoders
from hetgan_edge.images.read import read_photo
from hetgan_edge.photos import pipeline
from tests.support import photo, save_image

PIXELS = photo(16, 20)


def listing(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


@pytest.fixture
def album(tmp_path):
    folder = tmp_path / "My Photos"
    for name in (
        "IMG 1.JPG",
        "été/[b]café.PNG",
        "été/deep/x.webp",
        "@eaDir/thumb.jpg",
        ".hidden/y.jpg",
    ):
        save_image(folder / name, PIXELS)
    for stray in (".DS_Store", "._IMG 1.JPG", "Thumbs.db", "IMG 1.xmp", "IMG 1.AAE"):
        (folder / stray).write_bytes(b"\0stray")
    (folder / "été" / "loop").symlink_to(folder)
    return folder


@pytest.fixture
def denoise(cli, model):
    return lambda *arguments: cli("denoise", "--model", model, *arguments)


def test_a_folder_is_mirrored_without_its_strays(denoise, album, tmp_path):
    assert denoise(album, "-o", tmp_path / "out")[::2] == (0, "")
    assert listing(tmp_path / "out") == ["IMG 1.JPG", "été/[b]café.PNG", "été/deep/x.webp"]


@pytest.mark.parametrize("where", ["beside", "inside", "pattern"])
def test_a_second_run_does_not_denoise_the_first_runs_results(denoise, album, where):
    def arguments():
        return {
            "beside": [album],
            "inside": [album, "-o", album / "out"],
            "pattern": album.glob("I*.JPG"),
        }[where]

    before = listing(album)
    assert denoise(*arguments())[0] == 0
    first = listing(album)
    assert denoise(*arguments(), "--overwrite")[0] == 0
    assert listing(album) == first != before


def test_outputs_are_replaced_only_when_asked(denoise, album, tmp_path):
    kept = save_image(tmp_path / "out" / "IMG 1.JPG", PIXELS[:4])
    status, _, errors = denoise(album, "-o", tmp_path / "out")
    assert (status, errors.count("--overwrite"), read_photo(kept).header.size) == (0, 1, (4, 20))
    assert denoise(album / "IMG 1.JPG", "-o", kept)[0] == 2
    denoise(album, "-o", tmp_path / "out", "--overwrite")
    assert read_photo(kept).header.size == (16, 20)


def test_an_input_is_never_an_output(denoise, album, tmp_path):
    original = album / "IMG 1.JPG"
    before = original.read_bytes()
    (tmp_path / "link.jpg").symlink_to(original)
    for source, output in ((original, original), (original, tmp_path / "link.jpg"), (album, album)):
        status, _, errors = denoise(source, "-o", output, "--overwrite")
        assert (status, original.read_bytes()) == (2, before)
        assert "is an input" in errors


def test_two_inputs_never_share_an_output(denoise, tmp_path):
    paths = [
        save_image(tmp_path / name, PIXELS) for name in ("a/x.png", "b/x.png", "c/X.PNG", "d/x.gif")
    ]
    assert denoise(*paths, paths[0], "-o", tmp_path / "out")[0] == 0
    assert len({name.lower() for name in listing(tmp_path / "out")}) == 4


def test_one_bad_file_does_not_stop_a_batch(denoise, album, tmp_path):
    (album / "empty.jpg").write_bytes(b"")
    (album / "cut.jpg").write_bytes((album / "IMG 1.JPG").read_bytes()[:-40])
    status, _, errors = denoise(album, "-o", tmp_path / "out")
    assert (status, len(listing(tmp_path / "out"))) == (1, 3)
    assert [("empty.jpg" in line, "cut.jpg" in line) for line in errors.splitlines()] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "bmp"])
def test_a_truncated_photo_is_one_line(denoise, tmp_path, suffix):
    path = save_image(tmp_path / f"a.{suffix}", photo(64, 64))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    status, _, errors = denoise(path)
    assert (status, errors.count("\n"), listing(tmp_path)) == (2, 1, [path.name])
    assert path.name in errors


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_a_failed_write_leaves_nothing(denoise, tmp_path, monkeypatch, failure):
    path = save_image(tmp_path / "a.png", PIXELS)

    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    assert denoise(path)[0] in (2, 130)
    assert listing(tmp_path) == ["a.png"]


@pytest.mark.parametrize(
    "step", ["pipeline.denoise_pixels", "pipeline.with_colour", "encoders.to_pillow"]
)
def test_want_of_memory_costs_only_that_photo(denoise, tmp_path, monkeypatch, step):
    for name in "abc":
        save_image(tmp_path / "in" / f"{name}.png", PIXELS)
    module, function = step.split(".")
    module = {"pipeline": pipeline, "encoders": encoders}[module]
    real, calls = getattr(module, function), count()

    def failing(*arguments):
        if next(calls) == 1:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(module, function, failing)
    status, _, errors = denoise(tmp_path / "in", "-o", tmp_path / "out")
    (line,) = errors.splitlines()
    assert status == 1 and "b.png" in line and "memory" in line.lower()
    assert listing(tmp_path / "out") == ["a.png", "c.png"]


def test_a_kill_while_writing_leaves_no_final_name(tmp_path):
    script = (
        "import os, sys, pathlib; from hetgan_edge.outputs import write_files;"
        "os.fsync = lambda _: os._exit(9); write_files({pathlib.Path(sys.argv[1]): b'half'})"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"], check=False).returncode
        == 9
    )
    assert [name[0] for name in listing(tmp_path)] == ["."]


def test_an_oversized_photo_is_refused_from_its_header(denoise, tmp_path):
    path = save_image(tmp_path / "huge.png", PIXELS)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    path.write_bytes(data)
    status, _, errors = denoise(path)
    assert status == 2
    assert "20000x20000, over the limit of 300 megapixels" in errors


def test_a_batch_reads_and_writes_while_it_denoises_and_reports_in_order(
    model, tmp_path, monkeypatch
):
    paths = [save_image(tmp_path / f"{i}.png", photo(16, 16, seed=i)) for i in range(3)]
    last_is_read, first_is_written, denoised = threading.Event(), threading.Event(), []
    read, write = pipeline.read_photo, pipeline.write_photo

    def reading(path):
        if path == paths[2]:
            last_is_read.set()
        return read(path)

    def writing(*arguments):
        assert last_is_read.wait(30)
        first_is_written.set()
        return write(*arguments)

    def progress(_, share):
        denoised.append(share)
        assert len(denoised) < 2 or first_is_written.wait(30)

    monkeypatch.setattr(pipeline, "read_photo", reading)
    monkeypatch.setattr(pipeline, "write_photo", writing)
    outcomes = hetgan_edge.denoise_files(paths, model=model, progress=progress).outcomes
    assert [(o.input, o.status) for o in outcomes] == [(path, "written") for path in paths]
    for outcome in outcomes:
        alone = hetgan_edge.denoise(
            outcome.input, tmp_path / "alone.png", model=model, overwrite=True
        )
        assert outcome.output.read_bytes() == alone.read_bytes()
