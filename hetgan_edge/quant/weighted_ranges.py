"""Ranges chosen by what an error in each value would cost the output.

Not all values matter alike: a leaky ReLU shrinks its negative side, a sigmoid ignores its tails,
and an error beside a hard edge costs less PSNR than one in a flat patch. So each value is weighted
by its squared gradient, which is the diagonal of the Fisher information. Each tensor's two ends
and each channel's gain are then fitted to the weighted histograms.

Requires float weights. Ensures the same function.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute, ir
from hetgan_edge.quant.equalise import rescale, tied_groups
from hetgan_edge.quant.observe import Observed
from hetgan_edge.quant.ranges import fixed_qparams, qparams_owners, qparams_spanning, spans

BINS = 48
PATCHES_AT_ONCE = 4
STEPS = 100
RATE = 0.1

# Photos may hold what calibration did not, so no channel's range shrinks more than this by gain.
GREATEST_GAIN = 8.0


@dataclass(frozen=True, eq=False)
class Histogram:
    """A tensor's `values` (channels, bins), and the summed squared gradients of each bin."""

    values: Tensor
    weights: Tensor

    def scaled(self, gains: ir.Array) -> "Histogram":
        column = torch.from_numpy(gains)[:, None]
        return Histogram(self.values * column, self.weights / column**2)


def weighted_histograms(
    graph: ir.Graph, observed: dict[str, Observed], patches: Tensor, patch_weights: Tensor
) -> dict[str, Histogram]:
    """Gradients are those of the output's product with random signs, as in Hutchinson's method."""
    lows = {name: torch.from_numpy(seen.low)[:, None] for name, seen in observed.items()}
    widths = {
        name: torch.from_numpy((seen.high - seen.low) / BINS)[:, None].clamp(min=1e-20)
        for name, seen in observed.items()
    }
    sums = {name: torch.zeros(len(lows[name]), BINS) for name in _rounded(graph)}

    def step(node: ir.Node, inputs: list[Tensor]) -> Tensor:
        output = execute.apply(node.op, inputs, patches.shape[2:])
        return counted(node.output, execute.clamp(output, node.clamp))

    def counted(name: str, output: Tensor) -> Tensor:
        if name in sums and output.requires_grad:
            values = output.detach()

            def count(gradient: Tensor) -> None:
                rows, costs = (x.transpose(0, 1).flatten(1) for x in (values, gradient))
                bins = (rows - lows[name]).div_(widths[name]).clamp_(0, BINS - 1).long()
                # Zero is on every grid, so it is never rounded.
                sums[name].scatter_add_(1, bins, costs.square().mul_(rows != 0))

            output.register_hook(count)  # type: ignore[no-untyped-call]
        return output

    generator = torch.Generator().manual_seed(0)
    batches = (torch.split(each, PATCHES_AT_ONCE) for each in (patches, patch_weights))
    for batch, weights in zip(*batches, strict=True):
        with torch.enable_grad():
            fed = execute.feed(graph, batch.clone().requires_grad_())
            inputs = {name: counted(name, x) for name, x in fed.items()}
            output = execute.walk(graph, inputs, step).clamp(0, 1)
        signs = torch.randint(2, output.shape, generator=generator) * 2.0 - 1
        torch.autograd.backward(output, signs * weights.sqrt()[:, None, None, None])
    centres = torch.arange(BINS) + 0.5
    return {
        name: Histogram(lows[name] + widths[name] * centres, weights.nan_to_num(0, 0, 0))
        for name, weights in sums.items()
    }


def _rounded(graph: ir.Graph) -> list[str]:
    """The tensors at which a new rounding error arises."""
    moved = {*graph.inputs, *(node.output for node in graph.nodes if node.form.moves)}
    return [
        name
        for name, readers in graph.consumers.items()
        if (
            any(reader.integer for reader in readers) if graph.is_float(name) else name not in moved
        )
    ]


def fit_ranges(
    graph: ir.Graph,
    observed: dict[str, Observed],
    histograms: dict[str, Histogram],
    caution: float,
) -> ir.Graph:
    """`graph` with qparams and gains. A clipping error counts `caution` times as much as rounding.

    That stands for what the diagonal leaves out: neighbours clip together, and their errors add.
    """
    fixed = fixed_qparams(graph, observed)
    owners, groups = qparams_owners(graph, fixed), tied_groups(graph)
    ends = spans(observed, owners) | {name: params.limits for name, params in fixed.items()}
    places = {owner: index for index, owner in enumerate(ends)}
    widest = torch.tensor(list(ends.values()), dtype=torch.float32)
    free_ends = torch.tensor([owner not in fixed for owner in ends])[:, None]
    free_gains = torch.arange(groups.count) != groups.pinned

    # A row for each channel of each tensor.
    values = torch.cat([each.values for each in histograms.values()])
    weights = torch.cat([each.weights for each in histograms.values()])
    weights = weights / weights.sum().clamp(min=1e-30)
    group = torch.from_numpy(np.concatenate([groups.ids[name] for name in histograms])).long()
    place = torch.tensor([places[owners[name]] for name in histograms for _ in groups.ids[name]])

    log_gains = torch.zeros(len(free_gains), requires_grad=True)
    log_shares = torch.zeros_like(widest, requires_grad=True)
    optimiser = torch.optim.Adam([log_gains, log_shares], RATE, (0.7, 0.9), eps=1e-30)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        with torch.enable_grad():
            limits = (widest * log_shares.exp())[place] / log_gains.exp()[group, None]
            low, high = limits[:, :1], limits[:, 1:]
            clipping = ((values - values.clamp(low, high)).square() * weights).sum(1)
            rounding = ((high - low)[:, 0] / 255).square() / 12 * weights.sum(1)
            torch.autograd.backward((caution * clipping + rounding).sum().add(1e-30).log())
        optimiser.step()
        schedule.step()
        log_shares.data.clamp_(max=0).mul_(free_ends)
        log_gains.data.clamp_(-np.log(GREATEST_GAIN), np.log(GREATEST_GAIN)).mul_(free_gains)

    gains, fitted = log_gains.detach().exp().numpy(), (widest * log_shares.detach().exp()).tolist()
    graph = rescale(graph, {name: gains[ids] for name, ids in groups.ids.items()})
    return qparams_spanning(graph, {name: tuple(fitted[places[name]]) for name in ends}, fixed)
