import numpy as np
import pytest
import tifffile

import hetgan_edge
from hetgan_edge.images.read import read_size
from tests.support import photo, save_image

PREVIEW, MOSAIC = photo(8, 12), np.zeros((32, 48), np.uint16)


def with_preview(path, first=(), chained=False, bigtiff=False, **second):
    with tifffile.TiffWriter(path, bigtiff=bigtiff) as file:
        file.write(PREVIEW, subfiletype=1, subifds=None if chained else 1, extratags=first)
        file.write(MOSAIC, **second)
    return path


@pytest.mark.parametrize("name", ["a.orf", "a.NEF", "a.arw", "a.3fr"])
def test_raw_is_refused_by_its_name(cli, tmp_path, name):
    path = save_image(tmp_path / name, PREVIEW, format="TIFF")
    status, _, errors = cli("denoise", path)
    assert (status, list(tmp_path.iterdir())) == (2, [path])
    assert f"{name}: is camera RAW" in errors


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"first": [(50706, "B", 4, (1, 4, 0, 0))]}, "is camera RAW"),
        ({"photometric": "cfa"}, "is camera RAW"),
        ({"photometric": "cfa", "chained": True}, "is camera RAW"),
        ({"photometric": "cfa", "bigtiff": True}, "opens with a preview"),
        ({}, "opens with a preview"),
        ({"chained": True}, "opens with a preview"),
    ],
)
def test_renamed_raw_never_comes_out_as_its_preview(tmp_path, layout, cause):
    with pytest.raises(hetgan_edge.InputError, match=cause):
        read_size(with_preview(tmp_path / "a.tif", **layout))


@pytest.mark.parametrize(
    "start",
    [
        b"II*\0\x10\0\0\0CR\x02\0",
        b"\0\0\0\x18ftypcrx ",
        b"II\x1a\0\0\0HEAPCCDR",
        b"FUJIFILMCCD-RAW ",
        b"IIRO\x08\0\0\0",
        b"IIU\0\x18\0\0\0",
        b"II*\0\x20\0\0\0IIIICwaR",
    ],
)
def test_other_renamed_raw_is_known_by_its_signature(tmp_path, start):
    (tmp_path / "a.jpg").write_bytes(start.ljust(64, b"\0"))
    with pytest.raises(hetgan_edge.InputError, match="is camera RAW"):
        read_size(tmp_path / "a.jpg")


def test_a_tiff_with_smaller_copies_of_itself_is_not_raw(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(MOSAIC, subifds=1, extratags=[(271, "s", 0, "NIKON")])
        file.write(MOSAIC[::2, ::2], subfiletype=1)
    assert read_size(tmp_path / "a.tif") == MOSAIC.shape


def test_a_folder_run_takes_gifs_and_counts_what_it_passes_over(cli, model, tmp_path):
    for name in ("a.nef", "b.CR3", "c.MOV", "d.jxl", "notes.txt"):
        (tmp_path / name).write_bytes(b"")
    counts = "2 camera RAW files, 1 video, 1 other image"
    status, _, errors = cli("denoise", tmp_path, "--model", model)
    assert (status, f"holds no images to read, only {counts}" in errors) == (2, True)
    save_image(tmp_path / "e.gif", PREVIEW)
    status, _, errors = cli("denoise", tmp_path, "--model", model)
    assert (status, errors.splitlines()[-1]) == (0, f"note: passed over {counts}")
    assert read_size(tmp_path / "e.gif.denoised.png") == PREVIEW.shape[:2]
