import os
import socket
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hetgan_edge
from hetgan_edge import InputError, load_network, train
from hetgan_edge.models.symmetry import TiedWeights
from hetgan_edge.training import loop, losses
from hetgan_edge.training.recipe import RECIPES, load_recipe
from tests.training.runs import changed, stop_at


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
def test_training_denoises_and_logs_its_curves(recipe, clean, tmp_path, optimiser):
    start = train(recipe("steps = 1; rate = 1e-9"), clean, tmp_path / "a").card.training
    result = train(
        recipe(f'steps = 60; rate = 0.03; optimiser = "{optimiser}"'), clean, tmp_path / "b"
    )
    assert result.card.training.validation_psnr > start.validation_psnr + 2
    assert (result.card.training.steps, result.weights.name) == (60, "mine.safetensors")
    curves = EventAccumulator(str(tmp_path / "b" / "curves")).Reload()
    assert len(curves.Scalars("training/loss")) == 6


def test_progress_is_that_of_the_whole_run(recipe, clean, tmp_path):
    seen = []
    train(recipe("steps = 3", "steps = 1"), clean, tmp_path, progress=lambda *x: seen.append(x))
    steps = [(activity, done) for activity, done in seen if activity.startswith("Stage")]
    assert [done for _, done in steps] == [0.25, 0.5, 0.75, 1]
    assert steps[0][0].endswith("about 1 min left") and steps[-1][0].endswith("about 0 min left")


@pytest.mark.parametrize("step", [7, 13, 16])
def test_a_resumed_run_ends_on_the_same_weights(recipe, clean, tmp_path, monkeypatch, step):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    path = recipe("steps = 12; freeze_norm_after = 0.5", 'steps = 5; loss = "heterogeneous"')
    whole = train(path, clean, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(path, clean, tmp_path / "broken", progress=stop_at(step))
    assert not changed(whole.weights, train(path, clean, tmp_path / "broken", resume=True).weights)


def test_two_processes_learn_what_one_does(recipe, clean, tmp_path):
    path = recipe(
        'steps = 6; freeze_norm_after = 0; optimiser = "adam"; rate = 1e-3',
        'steps = 2; loss = "heterogeneous"; freeze_norm_after = 0; rate = 1e-9',
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        f"--master-port={port}",
    ]
    command = [
        *launcher,
        "-m",
        "hetgan_edge",
        "train",
        path,
        "--data",
        clean,
        "-o",
        tmp_path / "two",
    ]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | loopback, check=False
    )
    assert (done.returncode, done.stdout.count("Wrote")) == (0, 1), done.stderr
    one, two = (
        load_network(weights).last.weight
        for weights in (
            train(path, clean, tmp_path / "one").weights,
            tmp_path / "two/mine.safetensors",
        )
    )
    # This layer starts at zero. The margin is for bfloat16, which rounds each batch differently.
    assert (two - one).norm() < 0.1 * one.norm()


def test_bfloat16_trains_float32_weights(recipe, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    result = train(
        recipe('steps = 4; loss = "heterogeneous"; freeze_norm_after = 0.5'), clean, tmp_path
    )
    weight = load_network(result.weights).last.weight
    assert "bfloat16" in result.card.training.hardware
    assert not torch.equal(weight, weight.bfloat16().float())


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_weights(
    recipe, clean, tmp_path, monkeypatch
):
    calls = iter([1.0] * 4 + [float("nan")])
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(losses, "log_mse", lambda a, b, *_: (a - b).square().mean() * next(calls))
    with pytest.raises(hetgan_edge.TrainingDivergedError, match="at step 5"):
        train(recipe("steps = 9"), clean, tmp_path)
    assert load_network(tmp_path / "mine.safetensors").last.weight.abs().sum() > 0


def test_the_dense_second_stage_moves_only_the_last_layer(recipe, clean, tmp_path):
    dense = '[model]\nfamily = "dense"\nblocks = 1\nseparable = true\n'
    base = train(recipe("steps = 3", model=dense), clean, tmp_path / "a")
    path = recipe('steps = 3; loss = "mse+ms-ssim"; layers = "last"', model=dense)
    tuned = train(path, clean, tmp_path / "b", init=base.weights)
    assert changed(base.weights, tuned.weights) == {"last.weight"}
    assert tuned.card.training.before == base.card.training


def test_the_ablations_each_train_differently(recipe, clean, tmp_path):
    stages = [
        f'steps = 3; loss = "heterogeneous"; {more}'
        for more in ("", "alpha = 1.0", "discriminator = false")
    ]
    full, *others = (
        train(recipe(s), clean, tmp_path / str(i)).weights for i, s in enumerate(stages)
    )
    assert all("last.weight" in changed(full, other) for other in others)


def test_detail_counts_only_under_the_stages_limit_on_noise(recipe, clean, tmp_path):
    stages = "", "detail = 50; detail_noise = 10", "detail = 50; detail_noise = 40"
    plain, over, under = (
        train(recipe(f"steps = 3; {keys}"), clean, tmp_path / str(i)).weights
        for i, keys in enumerate(stages)
    )
    assert not changed(plain, over)  # The recipe's noise is sigma 25.
    assert "last.weight" in changed(plain, under)


def test_minutes_replace_the_steps(cli, recipe, clean, tmp_path):
    path = recipe("steps = 1000000000")
    status, output, _ = cli(
        "train", path, "--data", clean, clean, "-o", tmp_path / "a", "--minutes", 0.001
    )
    assert status == 0
    assert 1 <= int(output.split()[0]) < 10**9


def test_a_run_is_neither_overwritten_nor_resumed_as_another(recipe, clean, tmp_path):
    train(recipe("steps = 1"), clean, tmp_path)
    with pytest.raises(InputError, match="pass --resume"):
        train(recipe("steps = 1"), clean, tmp_path)
    with pytest.raises(InputError, match="another recipe"):
        train(recipe("steps = 2"), clean, tmp_path, resume=True)
    with pytest.raises(InputError, match="is not the recipe's"):
        train(recipe("steps = 1"), clean, tmp_path / "new", init="hetgan-mse-25")


def test_training_leaves_the_callers_random_state(recipe, clean, tmp_path):
    before = torch.get_rng_state()
    train(recipe("steps = 1"), clean, tmp_path)
    assert torch.equal(before, torch.get_rng_state())


def test_a_misspelt_key_is_named(recipe):
    with pytest.raises(InputError, match=r"mine\.toml: unknown key 'stages\.0\.stpes'"):
        load_recipe(recipe("stpes = 5"))


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_bundled_recipes_read_the_same_when_saved_on_windows(path, tmp_path):
    (tmp_path / path.name).write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_recipe(tmp_path / path.name) == load_recipe(path.stem)


def test_the_papers_schedule_decays_by_a_tenth_every_2000_steps():
    stage = load_recipe("hetgan-paper-25").stages[0]
    assert [stage.rate_at(step, 0) for step in (0, 1999, 4000)] == pytest.approx(
        [0.03, 0.03, 0.0243]
    )


EDGE = '[model]\nfamily = "edge"\nwidths = [16, 16]\nhidden = [16, 16]\nblocks = [1, 1]\n'


def test_an_edge_run_stays_symmetric_and_resumes_exactly(recipe, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    path = recipe("steps = 14; symmetric = true", model=EDGE + '[noise]\nkind = "camera"\n')
    whole = train(path, clean, tmp_path / "whole")
    network = load_network(whole.weights)
    assert network.last.weight.any() and TiedWeights(network.parameters()).hold()
    with pytest.raises(KeyboardInterrupt):
        train(path, clean, tmp_path / "broken", progress=stop_at(11))
    assert not changed(whole.weights, train(path, clean, tmp_path / "broken", resume=True).weights)


def test_tying_never_throws_trained_weights_away(recipe, clean, tmp_path):
    free = train(recipe("steps = 3", model=EDGE), clean, tmp_path / "a")
    still = recipe("steps = 1; symmetric = true; rate = 1e-30", model=EDGE)
    assert not changed(free.weights, train(still, clean, tmp_path / "b", init=free.weights).weights)
    with pytest.raises(InputError, match="only an edge network"):
        train(recipe("steps = 1; symmetric = true"), clean, tmp_path / "c")


@pytest.mark.parametrize("family", [{}, {"model": EDGE}], ids=["hetgan", "edge"])
def test_rounding_noise_reaches_the_network(recipe, clean, tmp_path, family):
    plain = train(recipe("steps = 3", **family), clean, tmp_path / "a")
    rough = train(recipe("steps = 3; rounding_noise = 4", **family), clean, tmp_path / "b")
    assert changed(plain.weights, rough.weights)


def test_the_dense_network_takes_no_rounding_noise(recipe, clean, tmp_path):
    dense = recipe("steps = 1; rounding_noise = 2", model='[model]\nfamily = "dense"\n')
    with pytest.raises(InputError, match="only for HetGAN and edge"):
        train(dense, clean, tmp_path)


def test_a_recipe_can_name_smaller_weights_to_start_from(recipe, clean, tmp_path):
    model = 'init = "hetgan-mse-25"\n[model]\nfamily = "hetgan"\nblocks = 4\n'
    result = train(
        recipe("steps = 1; rate = 1e-30; freeze_norm_after = 0", model=model), clean, tmp_path
    )
    assert result.card.training.before and not changed("hetgan-mse-25", result.weights)


def test_a_run_keeps_its_recipe_when_the_bundled_one_changes(recipe, clean, tmp_path, monkeypatch):
    monkeypatch.setattr("hetgan_edge.training.recipe.RECIPES", recipe("steps = 3").parent)
    with pytest.raises(KeyboardInterrupt):
        train("mine", clean, tmp_path / "run", progress=stop_at(1))
    recipe("steps = 50")
    assert train("mine", clean, tmp_path / "run", resume=True).card.training.steps == 3
