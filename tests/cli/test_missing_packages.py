import re
from pathlib import Path

import pytest

import hetgan_edge


def failing_to_import(name):
    def command(*_, **__):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    return command


def test_a_package_that_is_left_out_is_named_with_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(vars(hetgan_edge), "list_models", failing_to_import("left_out.nn"))
    status, _, errors = cli("models")
    assert status == 2 and "needs left_out," in errors and "pip install ." in errors


def test_a_fault_inside_an_installed_package_is_not_blamed_on_the_install(cli, monkeypatch):
    monkeypatch.setitem(vars(hetgan_edge), "list_models", failing_to_import("numpy.gone"))
    with pytest.raises(ModuleNotFoundError):
        cli("models")


def test_nothing_tells_pip_to_fetch_this_project_by_name():
    """It is not on PyPI, where the name could be a stranger's."""
    root = Path(__file__).parents[2]
    files = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("hetgan_edge/**/*.py")]
    by_name = re.compile(r"hetgan[-_]edge\[|pip install\W+hetgan")
    assert [file.name for file in files if by_name.search(file.read_text("utf-8"))] == []
