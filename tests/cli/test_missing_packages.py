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
