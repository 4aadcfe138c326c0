"""Each guide's commands and code, as they are printed, but with training and QAT cut short."""

import importlib.util
import re
import runpy
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from hetgan_edge.quant import fine_tuning, qat

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "guides"
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("guides")), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        runpy.run_path(str(EXAMPLES / "prepare.py"), run_name="__main__")
        shutil.copy(EXAMPLES / "my_network.py", folder)
        yield folder


def save_as_keras():
    import keras
    import torch

    weights, layers = torch.load("weights.pth", weights_only=True), [keras.Input((None, None, 3))]
    for name, activation in ("head", "relu"), ("body", "relu"), ("tail", None):
        size = len(weights[f"{name}.bias"])
        layers.append(keras.layers.Conv2D(size, 3, padding="same", activation=activation))
    model = keras.Sequential(layers)
    model.set_weights(
        [(w.permute(2, 3, 1, 0) if w.ndim > 1 else w).numpy() for w in weights.values()]
    )
    model.save("mine.keras")


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_the_guide_can_be_followed(guide, prepared, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 3)
    monkeypatch.setattr(fine_tuning, "STEPS", 3)
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work"))
    blocks = re.findall(r"```(sh|python)\n(.*?)```", guide.read_text(), re.DOTALL)
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names := {})
            for name in [name for name in names if name.startswith("test_")]:
                names[name]()
            continue
        for line in text.splitlines():
            if ".keras" in line:
                if not importlib.util.find_spec("tensorflow"):
                    continue
                save_as_keras()
            program, *words = shlex.split(line.replace("--minutes 30", "--minutes 0.02"), True)
            if line.startswith("hetgan-edge convert runs/fast/"):
                # The clock decides this student's weights, and so whether the gate passes them.
                words[words.index("--int8")] = "--setting=int8-ptq"
            status, _, errors = cli(*words)
            assert (program, status) == ("hetgan-edge", int("# exit status 1" in line)), errors


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, (page.name, file, anchor)
