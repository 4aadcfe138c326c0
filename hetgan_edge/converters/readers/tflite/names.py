"""The names of a TFLite model's inputs."""

from typing import Any


def input_names(model: Any) -> list[str]:
    """As the file's signature calls them, or else as their tensors are called."""
    graph = model.subgraphs[0]
    signatures = (each for each in model.signatureDefs or () if each.subgraphIndex == 0)
    names = {end.tensorIndex: end.name for each in signatures for end in each.inputs or ()}
    found = (
        (names.get(index) or graph.tensors[index].name or b"").decode() for index in graph.inputs
    )
    return [name if name and not name.isdigit() else f"input{i}" for i, name in enumerate(found)]
