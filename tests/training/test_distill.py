"""A teacher's outputs as targets, and the command that chooses a student for them."""

import numpy as np
import onnx
import pytest
import torch

import hetgan_edge
from hetgan_edge import InputError
from hetgan_edge.api import distill
from hetgan_edge.cards import EdgeLayout, TeacherRecord
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.data.patch_workers import PatchWorkers
from hetgan_edge.data.patches import Patches
from hetgan_edge.distillation import comparison, students
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.models.pruning import can_prune, prune, with_contrast
from hetgan_edge.quant import context
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Stage
from hetgan_edge.training.teacher import Lessons, Teacher, taught
from tests.support import Net, export, photo, save_image, smoother, with_noise
from tests.training.runs import stop_at

TINY = read_weights_card(locate("edge-tiny-25")).layout


def lessons(folder, reuse, seen):
    def halve(_, patches):
        seen.append(patches[..., 0].size)
        return patches / 2

    teacher = Teacher(TeacherRecord(name="half", sha256=""), 3, halve)
    patches = PatchWorkers(Patches(list_samples(folder), 3, GaussianNoise(), 1, 0), 0)
    stage = Stage(steps=1, batch=2, patch=16, teacher=1, reuse=reuse)
    return Lessons(teacher, patches, stage, Machine.plain(), seed=0)


@pytest.mark.parametrize("reuse", [1, 4])
def test_each_target_is_of_its_own_patch_and_a_resumed_run_sees_the_same(clean, reuse):
    unbroken = lessons(clean, reuse, seen := [])
    batches = [unbroken.batch(step, step, range(2)) for step in range(600)]
    for noisy, target in batches[::50]:
        np.testing.assert_allclose(target, noisy / 2, atol=1e-3)
    resumed = lessons(clean, reuse, []).batch(599, 599, range(2))
    np.testing.assert_array_equal(resumed, batches[-1])
    assert 1 <= sum(seen) * reuse / (600 * 2 * 16**2) < 1.6


def test_a_clean_patch_is_its_own_target_only_if_it_is_known_to_be_clean():
    teacher = Teacher(TeacherRecord(name="black", sha256=""), 3, lambda _, patches: 0 * patches)
    clean = np.ones((2, 4, 4, 3), np.float32)
    noisy = clean * np.float32([1, 0.9])[:, None, None, None]
    for share, expected in (0.75, [1, 0.25]), (1, [0, 0]):
        assert (
            taught(teacher, Machine.plain(), share, noisy, clean)[:, 0, 0, 0].tolist() == expected
        )


@torch.no_grad()
def gain(network, sigma, channels=3):
    clean = torch.from_numpy(photo(48, 48, 2)[..., :channels] / np.float32(255)).permute(2, 0, 1)
    noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(0)) * sigma / 255
    error = network((clean + noise)[None])[0] - clean
    return float(10 * (noise.square().mean() / error[:, 4:-4, 4:-4].square().mean()).log10())


def test_pruning_to_the_same_layout_changes_nothing_and_contrast_moves_the_sigma():
    network = hetgan_edge.load_network("edge-tiny-25")
    assert gain(prune(network, TINY), 25) == gain(network, 25)
    assert gain(with_contrast(prune(network, TINY), 0.5), 50) > gain(network, 50) + 3
    grey = TINY.model_copy(update={"channels": 1})
    assert can_prune(TINY, grey) and not can_prune(grey, TINY)
    assert max(gain(with_contrast(prune(network, grey), g), 25, 1) for g in (0.5, 0.7, 1)) > 2
    assert not can_prune(TINY, EdgeLayout(family="edge"))


def test_the_student_is_the_largest_that_is_quick_enough(monkeypatch):
    monkeypatch.setattr(students, "ms_per_megapixel", lambda file: file.engine.macs_per_pixel)
    assert students.choose_layout(3, 20_000) == (TINY, 17_696)
    layout, macs = students.choose_layout(1, 12_000)
    assert layout.channels == 1 and layout.blocks == (1, 1, 1) and 8000 < macs <= 12_000


@pytest.fixture
def quick(monkeypatch):
    """A model's time is its multiplications, so that no test depends on a clock."""
    for module in students, distill, comparison:
        monkeypatch.setattr(module, "ms_per_megapixel", lambda file: file.engine.macs_per_pixel)
    monkeypatch.setattr(context, "FITTED_PATCHES", 4)
    monkeypatch.setattr(context, "VARIED_PATCHES", 4)
    monkeypatch.setattr(context, "HELD_OUT_PATCHES", 2)


def test_noisy_photos_alone_teach_a_student_of_a_model_that_does_not_convert(quick, cli, tmp_path):
    teacher = Net(lambda m, x: m.a(x) + torch.tan(x) / 999, a=smoother())
    onnx.save(export(teacher), path := tmp_path / "odd.onnx")
    for index in range(3):
        save_image(tmp_path / f"shots/{index}.png", with_noise(photo(64, 64, index)))
    command = "distill", path, "--data", tmp_path / "shots", "-o", tmp_path / "run"
    status, output, errors = cli(*command, "--minutes", 0.01, "--speedup", 1, "--workers", 0)
    assert status == 1 and "times as fast, not 1" in errors and "teacher, float" in output
    card = read_weights_card(tmp_path / "run/odd-fast.safetensors")
    assert card.noise is None and card.training.teacher.name == "odd" and card.training.before
    assert "with other noise" in cli(*command, "--resume", "--sigma", 5)[2]


def test_a_student_is_scored_beside_its_teacher_and_resumes_only_with_it(quick, clean, tmp_path):
    options = {"sigma": 25, "speedup": 1.5, "workers": 0}
    first = hetgan_edge.distill("edge-25", clean, tmp_path, minutes=0.005, **options)
    found = first.comparison
    assert first.card.layout == TINY and found.speedup > 2 and "non-commercial" in first.notes[0]
    assert abs(found.teacher_psnr - found.student_psnr) < 1 and found.agreement > 35
    with pytest.raises(InputError, match="another teacher"):
        hetgan_edge.distill("edge-tiny-25", clean, tmp_path, resume=True, **options)
    further = stop_at(first.card.training.steps + 1)
    with pytest.raises(KeyboardInterrupt):
        hetgan_edge.distill(
            "edge-25", clean, tmp_path, minutes=9, resume=True, progress=further, **options
        )


def test_what_cannot_teach_is_refused(clean, tmp_path):
    upscaler = Net(lambda _, x: torch.nn.functional.interpolate(x, scale_factor=2.0))
    onnx.save(export(upscaler), path := tmp_path / "up.onnx")
    with pytest.raises(InputError, match="not a photo to one of its size"):
        hetgan_edge.distill(path, clean, tmp_path / "run")
    with pytest.raises(InputError, match="--speedup"):
        hetgan_edge.distill("edge-25", clean, tmp_path / "run", speedup=0)
    with pytest.raises(InputError, match="needs --teacher"):
        hetgan_edge.train("edge-photo-tiny-student", clean, tmp_path / "run")
    with pytest.raises(InputError, match="no stage with a teacher share"):
        hetgan_edge.train("edge-photo-tiny", clean, tmp_path / "run", teacher="edge-photo")
