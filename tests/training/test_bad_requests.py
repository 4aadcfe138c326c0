"""What `train` cannot use or cannot write is one line, and a sound run prints no warning."""

import errno
import os
import shutil
import sys
import warnings

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hetgan_edge import InputError, train
from hetgan_edge.training import curves, loop
from tests.training.runs import stop_at

LATIN_1 = "caf\udce9"


@pytest.mark.parametrize(
    "change",
    [
        *(
            {key: value}
            for key in ("recipe", "data", "output", "init")
            for value in (3, b"a", "a\0")
        ),
        {"data": [None]},
        {"data": []},
        {"data": "a" * 300},
        {"output": LATIN_1},
        {"name": LATIN_1},
        {"name": "é" * 150},
        {"minutes": "3"},
        {"workers": "2"},
    ],
    ids=lambda change: ascii(change)[:24],
)
def test_a_bad_argument_is_refused_before_anything_is_written(
    recipe, clean, tmp_path, monkeypatch, change
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"^[^\n]+$"):
        train(**{"recipe": recipe("steps = 1"), "data": clean, "output": "run"} | change)
    assert os.listdir() == ["mine.toml"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_data_folder_may_have_any_name(recipe, clean, tmp_path):
    result = train(
        recipe("steps = 1"), shutil.copytree(clean, tmp_path / LATIN_1), tmp_path / "run"
    )
    assert result.card.training.data[0].name.startswith("caf")


def test_a_full_disk_under_the_curves_leaves_a_run_that_resumes(
    recipe, clean, tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    request = recipe("steps = 12"), clean, tmp_path / "run"
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"curves.*cannot write"):
        train(*request, progress=lambda *_: patch.setattr(curves.RecordWriter, "write", full))
    assert train(*request, resume=True).card.training.steps == 12


def test_a_resume_is_silent_and_supersedes_the_steps_that_it_repeats(
    recipe, clean, tmp_path, monkeypatch
):
    request = recipe("steps = 30"), clean, tmp_path / "run"
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(*request, progress=stop_at(20))
    with warnings.catch_warnings(action="error", category=FutureWarning):
        train(*request, resume=True)
    logged = EventAccumulator(str(tmp_path / "run" / "curves")).Reload().Scalars("training/loss")
    assert [point.step for point in logged] == [10, 20, 30]
