"""Choosing among the ways to set ranges, by the output's error on held-out patches."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute, ir
from hetgan_edge.progress import Progress
from hetgan_edge.quant.equalise import equalising_gains, with_gains
from hetgan_edge.quant.exact_sums import with_exact_sums
from hetgan_edge.quant.gates import with_free_gates, without_flat_tails
from hetgan_edge.quant.observe import Observed, observe, outliers
from hetgan_edge.quant.ptq import ROOMS, HeldOut, range_candidates, with_integer_nodes
from hetgan_edge.quant.ranges import fixed_qparams, widened
from hetgan_edge.quant.weighted_ranges import fit_ranges, weighted_histograms

# Each of these is taken only if it cuts the error to this share. Photos may hold the like of the
# outliers, weighted ranges leave less room for what calibration missed, and free gates take time.
WITHOUT_OUTLIERS = 0.7
WEIGHTED = 0.7
FREE_GATES = 0.5
EXACT_SUMS = 0.98

CAUTIONS = (3.0, 24.0)

# An error under this share of the float model's own costs 0.02 dB, and is left as it is.
NEGLIGIBLE = 0.005

# Ranges from few images are widened this many times, if that costs under 0.01 dB.
HEADROOM = 1.3
AFFORDABLE = 0.0023


@dataclass(frozen=True)
class CalibrationSet:
    """`clean` is None if the right outputs are not known."""

    patches: Tensor
    clean: Tensor | None
    observed: dict[str, Observed]


def search_ranges(
    graph: ir.Graph, everything: CalibrationSet, held_out: HeldOut, few: bool, progress: Progress
) -> tuple[CalibrationSet, ir.Graph]:
    """The patches to go on with, and the float `graph` on integers, with float weights.

    If the patches come from `few` images, the held-out ones cannot show what others would clip.
    """
    sets = [everything, *_without_outliers(graph, everything)]
    integer = with_integer_nodes(graph, graph.shapes)
    options = [(each, form) for each in sets for form in range_candidates(integer, each.observed)]
    errors: list[float] = []
    for _, form in options:
        progress("Choosing ranges", len(errors) / len(options))
        errors.append(held_out.error(form))
    bars = [1 if each is everything else WITHOUT_OUTLIERS for each, _ in options]
    index = int(np.argmin(np.divide(errors, bars)))
    (chosen, best), error = options[index], errors[index]
    has_room = best in [form for each, form in options if each is chosen][-len(ROOMS) :]

    weights, own_error = _patch_weights(graph, chosen)
    for base, bar in (graph, WEIGHTED), (with_free_gates(graph), FREE_GATES):
        if base and error > NEGLIGIBLE * own_error:
            progress("Weighting ranges", 0.0 if base is graph else 0.5)
            observed = chosen.observed if base is graph else observe(base, chosen.patches)
            fits = _weighted_candidates(base, observed, chosen.patches, weights)
            errors = [held_out.error(fit) for fit in fits]
            if fits and min(errors) < bar * error:
                best, error, has_room = fits[errors.index(min(errors))], min(errors), False
    fixed = fixed_qparams(graph, chosen.observed)
    exact = with_exact_sums(best, fixed)
    if exact and (left := held_out.error(exact)) < EXACT_SUMS * error:
        best, error = exact, left
    if few and not has_room:
        roomy = widened(best, fixed, HEADROOM)
        best = roomy if held_out.error(roomy) - error < AFFORDABLE * own_error else best
    return chosen, best


def _without_outliers(graph: ir.Graph, everything: CalibrationSet) -> list[CalibrationSet]:
    """Some networks swing a thousand times as far on a few images, to no effect on their output."""
    odd = outliers(everything.observed)
    if not 0 < odd.mean() <= 0.5:
        return []
    usual = torch.from_numpy(~odd)
    patches, clean = everything.patches[usual], everything.clean
    return [
        CalibrationSet(patches, None if clean is None else clean[usual], observe(graph, patches))
    ]


def _patch_weights(graph: ir.Graph, chosen: CalibrationSet) -> tuple[Tensor, float]:
    """What an error on each patch costs in PSNR, and the model's usual squared error."""
    if chosen.clean is None:
        return torch.ones(len(chosen.patches)), 0.0
    output = execute.run(graph, chosen.patches).clamp(0, 1)
    own = ((output - chosen.clean) * 255).square().mean((1, 2, 3)) + 1 / 12
    # A whole photo is seldom as flat as its flattest patch.
    weights = 1 / (own + own.median() / 2)
    return weights / weights.mean(), float(1 / weights.mean())


def _weighted_candidates(
    graph: ir.Graph, observed: dict[str, Observed], patches: Tensor, weights: Tensor
) -> list[ir.Graph]:
    """Fitted from the model's own gains and from equalised ones: neither start always wins."""
    graph = with_integer_nodes(graph, graph.shapes)
    observed = without_flat_tails(graph, observed)
    histograms = weighted_histograms(graph, observed, patches, weights)
    gains = equalising_gains(graph, observed)
    equalised = (
        *with_gains(graph, observed, gains),
        {name: each.scaled(gains[name]) for name, each in histograms.items()},
    )
    starts = ((graph, observed, histograms), equalised) if histograms else ()
    return [fit_ranges(*start, caution) for start in starts for caution in CAUTIONS]
