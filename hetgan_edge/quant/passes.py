"""The passes of quantization, and the list of them that makes each setting.

A step that lowers one tensor's error can raise the image's. So a pass only proposes graphs, and
the one that comes closest to float on held-out patches is taken.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from hetgan_edge.graph.ir import Graph
from hetgan_edge.quant import ptq
from hetgan_edge.quant.context import Context
from hetgan_edge.quant.duplicates import duplicate_channels
from hetgan_edge.quant.equalise import equalise
from hetgan_edge.quant.fine_tuning import fine_tune
from hetgan_edge.quant.prepare import separable_layers
from hetgan_edge.quant.ranges import choose_qparams, fixed_qparams, wide_qparams
from hetgan_edge.quant.residual import clips_residual, has_coarse_residual, split_residual
from hetgan_edge.quant.sensitivity import most_sensitive
from hetgan_edge.quant.settings import Setting
from hetgan_edge.quant.side_input import with_side_input

# `int8-mixed` keeps in float the layers that cause this share of the error.
FLOAT_ERROR_SHARE = 0.6

# A pass that makes the files a little slower must cut the error to this share.
WORTHWHILE = 0.9
# A side input helps most on smooth photos, which add little to the held-out patches' error.
SIDE_INPUT_WORTHWHILE = 0.95

# Some networks are far more sensitive on rare images than on usual ones, and bear only small steps.
RATE_SCALES = (1.0, 0.08)

# Training that leaves this many times the error has diverged, and rounding could overflow on it.
RUINED = 100.0


@dataclass(frozen=True)
class Pass:
    """With `kept_below`, it is dropped unless it cuts the error to under that share.

    One that is `trained` is measured against what QAT was to give. One that `restarts` makes
    its proposals from the graph that the pass before it was given.
    """

    name: str
    propose: Callable[[Context, Graph], list[Graph]]
    kept_below: float | None = None
    trained: bool = False
    restarts: bool = False

    def __call__(self, context: Context, graph: Graph, start: Graph | None = None) -> Graph:
        proposals = self.propose(context, graph if start is None else start)
        if not proposals or (len(proposals) == 1 and self.kept_below is None):
            return proposals[0] if proposals else graph
        held_out = context.held_out_targets if self.trained else context.held_out
        errors: list[float] = []
        for proposal in proposals:
            context.progress(self.name, len(errors) / len(proposals))
            errors.append(held_out.error(proposal))
        if self.kept_below is not None and min(errors) >= self.kept_below * held_out.error(graph):
            return graph
        return proposals[errors.index(min(errors))]


def _min_max(per_channel: bool, context: Context, _: Graph) -> list[Graph]:
    graph = choose_qparams(context.graph, context.everything.observed, clip=0)
    graph = ptq.with_integer_nodes(graph, graph.shapes)
    return [ptq.nearest_weights(graph, graph.shapes, per_channel)]


def _wide(context: Context, _: Graph) -> list[Graph]:
    """On 16 bits, equalisation matters only through the weights, so both forms are rounded."""
    graph = ptq.with_integer_nodes(context.graph, context.graph.shapes)
    forms = (graph, context.observed), equalise(graph, context.observed)
    return [ROUNDING(context, wide_qparams(*form)) for form in forms]


def _duplicates(context: Context, graph: Graph) -> list[Graph]:
    return list(filter(None, [duplicate_channels(graph, context.observed)]))


def _side_input(context: Context, graph: Graph) -> list[Graph]:
    return list(filter(None, [with_side_input(graph, context.patches)]))


def _rounded(float_too: bool, context: Context, graph: Graph) -> list[Graph]:
    names = {node.output for node in graph.nodes if node.integer or float_too}
    fitted = ptq.fitted_weights(graph, names, context.patches, context.progress)
    return [fitted, ptq.nearest_weights(graph, names)]


def _separable(_: Context, graph: Graph) -> list[Graph]:
    return [ptq.with_integer_nodes(graph, separable_layers(graph))]


def _robust(context: Context, graph: Graph) -> list[Graph]:
    sensitive = most_sensitive(context.sensitivities, FLOAT_ERROR_SHARE)
    return [ptq.with_integer_nodes(graph, graph.producers.keys() - sensitive)]


def _fine_tuned(context: Context, start: Graph) -> list[Graph]:
    error, tuned = context.held_out_targets.error, {}
    before = error(start)
    for rate_scale in RATE_SCALES:
        graph = fine_tune(start, context.batches, rate_scale, context.progress)
        tuned[error(graph)] = graph
        if min(tuned) < WORTHWHILE * before:
            break
    if min(tuned) >= min(RUINED * before, ptq.DIVERGED):
        return []
    graph = tuned[min(tuned)]
    names = {node.output for node in graph.nodes if node.integer}
    return [ptq.fitted_weights(graph, names, context.patches, context.progress, clipped=True)]


def _trained(context: Context, graph: Graph) -> list[Graph]:
    # Importing torchao logs a deprecation of its own.
    logging.getLogger("torch.utils._pytree").setLevel(logging.ERROR)
    from hetgan_edge.quant.qat import train_quantized

    fixed = fixed_qparams(context.graph, context.observed)
    return [train_quantized(graph, fixed, context.batches, context.progress)]


def _split_clipped(context: Context, graph: Graph) -> list[Graph]:
    """Specks are too rare for the held-out patches to show, so clipping is not weighed on them."""
    return [split_residual(graph)] if clips_residual(graph, context.observed) else []


def _split_coarse(_: Context, graph: Graph) -> list[Graph]:
    return [split_residual(graph)] if has_coarse_residual(graph) else []


MIN_MAX = Pass("Min-max ranges", partial(_min_max, True))
MIN_MAX_PER_TENSOR = Pass("Min-max ranges, one weight scale a tensor", partial(_min_max, False))
WIDE = Pass("Ranges and weights for 16 bits", _wide)
RANGES = Pass("Choosing ranges", lambda context, _: [context.ranged])
DUPLICATES = Pass("Duplicated channels", _duplicates, WORTHWHILE)
SIDE_INPUT = Pass("A side input", _side_input, SIDE_INPUT_WORTHWHILE)
ROUNDING = Pass("Rounding weights", partial(_rounded, False))
ROUNDING_ONLY = Pass("Rounding weights", partial(_rounded, True))
SEPARABLE = Pass("Separable layers only", _separable)
ROBUST = Pass("Sensitive layers in float", _robust)
FINE_TUNING = Pass("Fine-tuning", _fine_tuned, 1.0, trained=True, restarts=True)
TRAINING = Pass("Training the integers", _trained, 1.0, trained=True)
SPLIT_CLIPPED = Pass("Splitting a clipped residual", _split_clipped)
SPLIT_COARSE = Pass("Splitting a coarse residual", _split_coarse, WORTHWHILE)
SPLITS = SPLIT_CLIPPED, SPLIT_COARSE


def passes_for(setting: Setting) -> tuple[Pass, ...]:
    if setting.weights != "int8":
        return ()
    if not setting.tuned:
        return (MIN_MAX if setting.per_channel else MIN_MAX_PER_TENSOR,)
    if setting.activation_bits == 16:
        return (WIDE,)
    if setting.trained:
        return RANGES, DUPLICATES, SIDE_INPUT, ROUNDING, FINE_TUNING, TRAINING, *SPLITS
    match setting.activations:
        case "all":
            return RANGES, DUPLICATES, SIDE_INPUT, ROUNDING, *SPLITS
        case "separable":
            return RANGES, SEPARABLE, ROUNDING, *SPLITS
        case "robust":
            return RANGES, ROBUST, ROUNDING, *SPLITS
        case "none":
            return (ROUNDING_ONLY,)
