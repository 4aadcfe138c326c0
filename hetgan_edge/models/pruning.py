"""Starting a student from the part of an edge network that fits its layout."""

import torch
from torch import nn

from hetgan_edge.cards import EdgeLayout, Layout
from hetgan_edge.models.edge import Block
from hetgan_edge.models.weights import build_network


def can_prune(start: Layout, target: Layout) -> bool:
    """An edge network may lose blocks and channels, and a colour one may become grey."""
    if not (isinstance(start, EdgeLayout) and isinstance(target, EdgeLayout)):
        return False
    if (start.block, len(start.widths)) != (target.block, len(target.widths)):
        return False
    sizes = ((x.channels, *x.widths, *x.hidden, *x.blocks) for x in (start, target))
    return all(had >= has for had, has in zip(*sizes, strict=True))


@torch.no_grad()
def prune(network: nn.Module, target: Layout) -> nn.Module:
    """The first blocks on each side of each detour, and the first channels of each layer."""
    pruned = build_network(target)
    for name in "first", "last":
        _cut(network.get_submodule(name), pruned.get_submodule(name))
    if target.channels < network.get_parameter("last.bias").numel():
        width = len(pruned.get_parameter("first.weight"))
        for name, merge in ("first.weight", torch.sum), ("last.weight", torch.mean):
            pruned.get_parameter(name).copy_(merge(network.get_parameter(name)[:width], 1, True))
    _cut_level(network.get_submodule("level"), pruned.get_submodule("level"))
    return pruned.eval()


def _cut(old: nn.Module, new: nn.Module) -> None:
    for name, parameter in new.named_parameters():
        parameter.copy_(old.get_parameter(name)[tuple(map(slice, parameter.shape))])


def _cut_level(old: nn.Module, new: nn.Module) -> None:
    waiting = list(old.children())
    for layer in new.children():
        while isinstance(waiting[0], Block) != isinstance(layer, Block):
            waiting.pop(0)
        source = waiting.pop(0)
        for name, part in layer.named_children():
            (_cut_level if name == "level" else _cut)(source.get_submodule(name), part)


@torch.no_grad()
def with_contrast(network: nn.Module, gain: float) -> nn.Module:
    """Changed in place, to see `gain` times the contrast about mid-grey, and to undo that.

    A network for one sigma is then nearly one for that sigma over `gain`.
    """
    kernel = network.get_parameter("first.weight")
    network.get_parameter("first.bias").add_(kernel.sum((1, 2, 3)) * (1 - gain) / 2)
    kernel.mul_(gain)
    for parameter in network.get_submodule("last").parameters():
        parameter.div_(gain)
    return network
