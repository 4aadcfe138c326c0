"""The one message that names every layer which cannot be converted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from hetgan_edge.errors import InputError

NOT_SUPPORTED = "this operator is not supported"

NAMES_SHOWN = 6

# Three times the largest common denoiser. Conversion holds about ten copies of them.
MOST_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class Refusal:
    operator: str
    layer: str
    reason: str


def refuse(source: object, refusals: Iterable[Refusal]) -> InputError:
    groups = defaultdict(list)
    for refusal in refusals:
        groups[refusal.operator, refusal.reason].append(repr(refusal.layer))
    parts = []
    for (operator, reason), names in groups.items():
        more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        nodes = "nodes" if len(names) > 1 else "node"
        parts.append(f"{operator} ({nodes} {', '.join(names[:NAMES_SHOWN])}{more}): {reason}")
    return InputError(
        f"{source}: {'; '.join(parts)}. Replace these with layers that docs/sources.md lists, "
        "or move them out of the model into your app, and export it again"
    )


def require_small(weights: int, source: object) -> None:
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"{source}: has about {weights / 1e6:.0f} million weights, "
            f"and at most {MOST_WEIGHTS / 1e6:.0f} million can be converted"
        )


def already_quantized(source: object) -> InputError:
    return InputError(
        f"{source}: holds quantization of its own; start from the float model, "
        "with any fake quantization removed"
    )
