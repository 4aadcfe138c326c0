"""Each photo keeps its own output, whatever is added beside it between runs."""

import errno
import os
from itertools import permutations

import pytest
from PIL import Image

import hetgan_edge
from hetgan_edge.images import write
from hetgan_edge.images.read import read_size
from tests.support import photo, save_image

PIXELS = photo(16, 20)


@pytest.fixture(scope="module")
def run(model):
    denoiser = hetgan_edge.open_denoiser(model, threads=1)

    def run(*inputs, output=None, **options):
        result = hetgan_edge.denoise_files(inputs, output, model=denoiser, **options)
        return {o.input: (o.status, o.output) for o in result.outcomes}

    return run


def assert_each_is_done_once(run, order, add, inputs, output):
    outputs = {}
    for name in order:
        path = add(name)
        outcomes = run(*inputs(), output=output)
        status, new = outcomes.pop(path)
        assert (status, new in outputs.values()) == ("written", False)
        assert outcomes == {source: ("skipped", made) for source, made in outputs.items()}
        outputs[path] = new
    again = run(*inputs(), output=output, overwrite=True)
    assert again == {source: ("written", made) for source, made in outputs.items()}


@pytest.mark.parametrize("beside", [True, False])
@pytest.mark.parametrize("order", list(permutations(["x.png", "x.gif", "x-2.png"])))
def test_namesakes_may_come_in_any_order(run, tmp_path, order, beside):
    def add(name):
        return save_image(tmp_path / "in" / name, 255 - PIXELS if "-" in name else PIXELS)

    output = None if beside else tmp_path / "out"
    assert_each_is_done_once(run, order, add, lambda: [tmp_path / "in"], output)


@pytest.mark.parametrize("whole_folder", [True, False])
@pytest.mark.parametrize("order", list(permutations(["IMG_1.HEIC", "IMG_1.jpg"])))
def test_a_heic_and_its_jpeg_each_get_a_result(run, tmp_path, monkeypatch, order, whole_folder):
    encoder = pytest.importorskip("pillow_heif")
    monkeypatch.setattr(write, "find_spec", lambda name: None)

    def add(name):
        if name.endswith("jpg"):
            return save_image(tmp_path / name, PIXELS)
        encoder.from_pillow(Image.fromarray(PIXELS)).save(tmp_path / name)
        return tmp_path / name

    if whole_folder:
        assert_each_is_done_once(run, order, add, lambda: [tmp_path], None)
    else:
        outcomes = [run(path)[path] for path in map(add, order)]
        assert {x.name for _, x in outcomes} == {"IMG_1.denoised.jpg", "IMG_1.HEIC.denoised.jpg"}


@pytest.mark.parametrize("order", list(permutations(["a/x.png", "b/x.png", "c/X.PNG"])))
def test_namesakes_from_several_folders_never_take_each_others_results(run, tmp_path, order):
    paths = [save_image(tmp_path / name, PIXELS[: 8 + i]) for i, name in enumerate(order)]
    for count in 1, 2, 3:
        outcomes = run(*paths[:count], output=tmp_path / "out")
        assert [read_size(made)[0] for _, made in outcomes.values()] == [8, 9, 10][:count]
    assert [status for status, _ in outcomes.values()] == ["skipped", "skipped", "written"]


def test_a_pattern_that_also_matches_a_converted_result_does_not_denoise_that(run, tmp_path):
    gif, made = save_image(tmp_path / "x.gif", PIXELS), tmp_path / "x.gif.denoised.png"
    assert run(tmp_path) == {gif: ("written", made)}
    assert run(*tmp_path.iterdir()) == {gif: ("skipped", made)}


@pytest.mark.parametrize("start", ["n" * 249, "é" * 124])
def test_names_too_long_for_the_mark_are_shortened_and_stay_apart(run, tmp_path, start):
    paths = [save_image(tmp_path / f"{start}{i}.png", PIXELS[: 8 + i]) for i in (1, 2)]
    outputs = [made for _, made in run(tmp_path).values()]
    assert [read_size(path) for path in outputs] == [(9, 20), (10, 20)]
    skipped = {path: ("skipped", made) for path, made in zip(paths, outputs, strict=True)}
    assert run(tmp_path) == run(*tmp_path.iterdir()) == skipped


def test_an_unreadable_subfolder_does_not_stop_a_batch(cli, model, tmp_path, monkeypatch):
    for name in ("a/x.png", "locked/x.png", "z/x.png"):
        save_image(tmp_path / name, PIXELS)
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        status, _, errors = cli("denoise", tmp_path, "--model", model)
    assert (status, errors.count("\n")) == (1, 1)
    assert "locked: cannot read the folder (Permission denied)" in errors
    assert sorted(path.parent.name for path in tmp_path.glob("*/*.denoised.png")) == ["a", "z"]
