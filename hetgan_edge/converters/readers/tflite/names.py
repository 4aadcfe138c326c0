"""The names of a TFLite model's inputs and outputs."""

from typing import Any, Literal


def end_names(model: Any, ends: Literal["inputs", "outputs"] = "inputs") -> list[str]:
    """As the file's signature calls them, or else as their tensors are called."""
    graph = model.subgraphs[0]
    signatures = (each for each in model.signatureDefs or () if each.subgraphIndex == 0)
    names = {end.tensorIndex: end.name for each in signatures for end in getattr(each, ends) or ()}
    found = (
        (names.get(index) or graph.tensors[index].name or b"").decode()
        for index in getattr(graph, ends)
    )
    return [
        name if name and not name.isdigit() else f"{ends[:-1]}{i}" for i, name in enumerate(found)
    ]
