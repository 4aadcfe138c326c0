"""Fills in the board install's metadata from the full install's."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class BoardMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        full = tomllib.loads(Path(self.root, "../pyproject.toml").read_text("utf-8"))["project"]
        metadata.update({field: full[field] for field in metadata["dynamic"]})
        by_name = {Requirement(line).name: line for line in full["dependencies"]}
        metadata["dependencies"] = [by_name[name] for name in self.config["packages"]]
