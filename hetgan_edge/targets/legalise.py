"""From a quantized graph to one that a target's writer has only to serialise."""

from collections.abc import Callable
from functools import partial

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering import activations, conversions, padding, phases, planes, shuffles
from hetgan_edge.targets.catalogue import Feature, Target


def legalise(graph: ir.Graph, target: Target, keep_transposed: bool = False) -> ir.Graph:
    """The same integers, in operators that `target` has."""

    def in_phases(op: ir.Conv) -> bool:
        quicker = phases.quicker_in_phases(op) and not keep_transposed
        return quicker or op.stride > target.largest_transposed_stride

    with_conversions = partial(
        conversions.with_conversions,
        floats=_for_floats(graph, target),
        has_int16_kernel=target.has_int16_kernel,
        concat_rescales="rescaling concatenation" not in target.lacks,
    )
    # Each runs if the target lacks the feature, or always.
    passes: list[tuple[Feature | None, Callable[[ir.Graph], ir.Graph]]] = [
        (None, partial(phases.in_phases, wanted=in_phases)),
        ("shuffles", shuffles.without_space_to_depth),
        (None, with_conversions),
        ("exact requantization", conversions.requantized_by_convolutions),
        ("shuffles", shuffles.without_depth_to_space),
        ("resizing to a free size", planes.by_broadcasting),
        ("Mish", activations.without_mish),
        ("any padding in windows", padding.with_explicit_padding),
        ("mirrored padding", partial(padding.without_mirrored_padding, most_joined=target.joins)),
        ("integer ends", conversions.with_float_ends),
    ]
    for feature, lower in passes:
        graph = lower(graph) if feature is None or feature in target.lacks else graph
    return graph


def end_type(graph: ir.Graph, target: Target) -> ir.QParams | None:
    """Of the inputs and output of its file for `target`. None is float."""
    pixels = graph.integer and "integer ends" not in target.lacks
    return ir.PIXEL_QPARAMS if pixels else _for_floats(graph, target)


def _for_floats(graph: ir.Graph, target: Target) -> ir.QParams | None:
    return conversions.int16_for_floats(graph) if "floats" in target.lacks else None
