"""Gradle gives the Android library the package's version, so the docs must ask for that one."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_documented_dependency_is_the_one_that_is_published():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f'hetgan-edge-android:{version}"' in (ROOT / "docs/android.md").read_text()
