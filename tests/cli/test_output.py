import subprocess
import sys
from importlib.metadata import version

import pytest

from hetgan_edge.training.recipe import load_recipe


def test_it_gives_its_version(cli):
    assert cli("--version") == (0, f"hetgan-edge {version('hetgan-edge')}\n", "")


def test_a_printed_recipe_is_the_bundled_one(cli, tmp_path):
    (copy := tmp_path / "edge-raw.toml").write_text(cli("models", "--recipe", "edge-raw")[1])
    assert load_recipe(copy) == load_recipe("edge-raw")
    status, _, errors = cli("models", "--recipe", copy)
    assert status == 2 and "is not a recipe (dense-v1-25, " in errors


@pytest.mark.parametrize(("command", "argument"), [("train", "recipe"), ("distill", "teacher")])
def test_the_usage_line_ends_with_its_one_argument(cli, command, argument):
    assert cli(command, "--help")[1].splitlines()[0].lower().rstrip("}").endswith(argument)


def test_inspect_fits_a_screen_and_gives_the_datas_terms(cli):
    lines = cli("inspect", "edge-25")[1].splitlines()
    assert len(lines) <= 24 and sum("non-commercial" in line for line in lines) == 1


@pytest.mark.parametrize(
    "line",
    ["convert --setting int9", "convert none.onnx", "train edge-photo --data none -o out"],
)
def test_a_wrong_argument_is_refused_without_pytorch(line, tmp_path):
    program = "import sys; sys.modules['torch'] = None; import hetgan_edge.__main__"
    done = subprocess.run(
        [sys.executable, "-c", program, *line.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and ("int9" in done.stderr or "none" in done.stderr), done.stderr
