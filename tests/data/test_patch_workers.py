import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from hetgan_edge import InputError
from hetgan_edge.data import patch_workers, patches
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.data.patch_workers import PatchWorkers
from tests.support import photo, save_image


def source(folder, **shares):
    return patches.Patches(list_samples(folder), 3, GaussianNoise(), 0.5, 0, **shares)


def test_workers_make_the_same_batches_across_stages_and_rounds(clean, monkeypatch):
    monkeypatch.setattr(patch_workers, "START_SECONDS", 1e-9)
    alone = source(clean, graphics_share=0.2)
    with closing(PatchWorkers(source(clean, graphics_share=0.2), None, spare_cores=2)) as ahead:
        for step in range(patches.ROUND_STEPS - 6, patches.ROUND_STEPS + 2):
            request = step, range(1, 12, 2), 16 if step % patches.ROUND_STEPS < 1997 else 24
            np.testing.assert_array_equal(ahead.batch(*request), alone.batch(*request))
        processes = [worker.process for worker in ahead._workers]
    assert [process.poll() is not None for process in processes] == [True, True]


def test_with_no_spare_core_no_process_is_started(clean, monkeypatch):
    monkeypatch.setattr(patch_workers, "START_SECONDS", 0)
    monkeypatch.setattr(subprocess, "Popen", None)
    noisy, _ = PatchWorkers(source(clean), None, spare_cores=0).batch(0, range(2), 8)
    assert noisy.shape == (2, 8, 8, 3)


def test_workers_together_hold_one_pool(clean, monkeypatch):
    monkeypatch.setattr(patches, "POOL_PIXELS", 3 * 48 * 56)
    workers = [source(clean) for _ in range(3)]
    for step in range(0, 4 * patches.ROUND_STEPS, patches.ROUND_STEPS):
        shares = [worker.share(step, range(40), 8, n, 3) for n, worker in enumerate(workers)]
        assert sorted(place for share in shares for place in share) == list(range(40))
    assert [len(worker._decoded) for worker in workers] == [1, 1, 1]


def test_a_damaged_image_and_a_dead_worker_are_named(tmp_path):
    path = save_image(tmp_path / "cut.png", photo(40, 40))
    with closing(PatchWorkers(source(tmp_path), 1)) as ahead:
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(InputError, match=r"cut\.png"):
            ahead.batch(0, range(2), 8)
        ahead._workers[0].process.kill()
        with pytest.raises(InputError, match="has stopped"):
            ahead.batch(0, range(2), 16)


PARENT = """
import pathlib, sys
from hetgan_edge.data import folders, noise, patch_workers, patches
samples = folders.list_samples(pathlib.Path(sys.argv[1]))
ahead = patch_workers.PatchWorkers(patches.Patches(samples, 3, noise.GaussianNoise(), 0, 0), 2)
print(len(ahead.batch(0, range(8), 128)[0]), flush=True)
input()
"""


def test_no_worker_outlives_a_killed_parent(clean):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PARENT, clean], text=True, **pipes) as parent:
        assert parent.stdout.readline() == "8\n"
        parent.kill()
        # The workers share the parent's error output, which ends only when they all have.
        assert parent.communicate(timeout=60) == ("", "")
