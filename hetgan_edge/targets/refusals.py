"""Saying which layers a back end will not take."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from hetgan_edge.runtime.litert.file import TFLiteFile

NAMED_LAYERS = 6


def refusals(found: Iterable[tuple[str, str, str]]) -> list[str]:
    """A line for each operator and reason, from (operator, tensor or node name, reason)."""
    groups: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for operator, name, reason in found:
        # A file written for a target calls each part of a layer `layer#part`.
        groups[operator, reason][name.partition("#")[0]] = None
    lines = []
    for (operator, reason), layers in groups.items():
        more = len(layers) - NAMED_LAYERS
        named = ", ".join(list(layers)[:NAMED_LAYERS]) + f" and {more} more" * (more > 0)
        lines.append(f"{operator} in {named}" + f" ({reason})" * bool(reason))
    return lines


def output_name(file: TFLiteFile, operator: Any) -> str:
    return bytes(file.graph.tensors[operator.outputs[0]].name or b"").decode(errors="replace")


def with_layers(file: TFLiteFile, refused: list[str]) -> list[str]:
    """`refused`, and for each line that starts with an operator's name, where that is used."""
    lines = []
    for line in refused:
        uses = (op for op in file.graph.operators if file.name(op) == line.split()[0])
        lines += refusals((line, output_name(file, op), "") for op in uses) or [line]
    return lines
