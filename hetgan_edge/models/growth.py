"""Starting a larger network from a smaller one of its family, with the same function."""

import copy

import torch
from torch import Tensor, nn

from hetgan_edge.cards import DenseLayout, EdgeLayout, HetGANLayout, Layout
from hetgan_edge.models.edge import Block
from hetgan_edge.models.weights import build_network


def can_grow(start: Layout, target: Layout) -> bool:
    """HetGAN may gain blocks, and an edge network blocks and channels, or RAW for its RGB.

    The dense network may stop being separable.
    """
    if isinstance(start, EdgeLayout) and isinstance(target, EdgeLayout):
        if len(start.widths) == len(target.widths):
            sizes = {
                key: tuple(map(max, getattr(start, key), getattr(target, key)))
                for key in ("widths", "hidden", "blocks")
            }
            start = start.model_copy(update=sizes)
        if (start.channels, target.channels) == (3, 4):
            start = start.model_copy(update={"channels": 4})
    if isinstance(start, HetGANLayout) and isinstance(target, HetGANLayout):
        start = start.model_copy(update={"blocks": max(start.blocks, target.blocks)})
    if isinstance(start, DenseLayout) and isinstance(target, DenseLayout):
        start = start.model_copy(update={"separable": start.separable and target.separable})
    return start == target


def grow(network: nn.Module, start: Layout, target: Layout) -> nn.Module:
    """`network` in a layout that it `can_grow` to. They agree while BatchNorm is frozen."""
    if start == target:
        return network
    grown = build_network(target)
    if start.channels != target.channels:
        network = _with_two_greens(network)
    fill = {"edge": _fill_edge, "hetgan": _fill_hetgan, "dense": _fill_dense}[start.family]
    fill(network, grown)
    return grown.eval()


@torch.no_grad()
def _with_two_greens(network: nn.Module) -> nn.Module:
    """An edge network that takes the mean of two greens for green, and changes both alike."""
    network = copy.deepcopy(network)
    first, last, planes = (
        network.get_submodule("first"),
        network.get_submodule("last"),
        [0, 1, 1, 2],
    )
    shares = torch.tensor([1, 0.5, 0.5, 1])[:, None, None]
    first.weight = nn.Parameter(first.get_parameter("weight")[:, planes] * shares)
    last.weight = nn.Parameter(last.get_parameter("weight")[:, planes])
    last.bias = nn.Parameter(last.get_parameter("bias")[planes])
    return network


def _fill_edge(old: nn.Module, new: nn.Module) -> None:
    for name in "first", "last":
        _embed(old.get_submodule(name), new.get_submodule(name))
    _embed_level(old.get_submodule("level"), new.get_submodule("level"))


def _fill_hetgan(old: nn.Module, new: nn.Module) -> None:
    had, has = (list(network.get_submodule("blocks").children()) for network in (old, new))
    for block in has[len(had) :]:
        _pass_through(block.state_dict())
    new.load_state_dict(new.state_dict() | old.state_dict())


def _fill_dense(old: nn.Module, new: nn.Module) -> None:
    weights = dict(old.state_dict())
    for name in [name for name in weights if name.endswith(".2.running_mean")]:
        _merge_halves(weights, name.removesuffix("2.running_mean"))
    new.load_state_dict(weights)


@torch.no_grad()
def _embed(old: nn.Module, new: nn.Module) -> None:
    """The old outputs stay as they were, and ignore the new inputs. New outputs stay random."""
    small, large = (layer.get_parameter("weight") for layer in (old, new))
    transposed = isinstance(old, nn.ConvTranspose2d)
    source, kernel = (x.transpose(0, 1) if transposed else x for x in (small, large))
    kernel[: len(source)].zero_()[:, : source.shape[1]] = source
    new.get_parameter("bias")[: len(source)] = old.get_parameter("bias")


def _embed_level(old: nn.Module, new: nn.Module) -> None:
    """Each side of the detour keeps its blocks, followed by new ones that add nothing yet."""
    waiting = list(old.children())
    for layer in new.children():
        if isinstance(layer, Block) and not (waiting and isinstance(waiting[0], Block)):
            for parameter in layer.narrow.parameters():
                nn.init.zeros_(parameter)
            continue
        for name, part in waiting.pop(0).named_children():
            if isinstance(part, nn.Conv2d | nn.ConvTranspose2d):
                _embed(part, layer.get_submodule(name))
            elif name == "level":
                _embed_level(part, layer.get_submodule(name))


def _pass_through(block: dict[str, Tensor]) -> None:
    """The layers before a DSDC's skip copy their input, and those that it skips are silent."""
    for layer in ("layers.0", "layers.1"):
        nn.init.dirac_(block[f"{layer}.pointwise.weight"])
        block[f"{layer}.depthwise.weight"].zero_()[:, :, 1, 1] = 1
    block["layers.3.norm.weight"].zero_()


def _merge_halves(weights: dict[str, Tensor], layer: str) -> None:
    """Depthwise and pointwise become one convolution, and their biases go into BatchNorm."""
    old = {
        key.removeprefix(layer): weights.pop(key) for key in list(weights) if key.startswith(layer)
    }
    mix = old["1.weight"].flatten(1)
    weights[f"{layer}0.weight"] = torch.einsum("oi,ihw->oihw", mix, old["0.weight"][:, 0])
    weights |= {f"{layer}1.{key[2:]}": value for key, value in old.items() if key.startswith("2.")}
    weights[f"{layer}1.running_mean"] = old["2.running_mean"] - old["1.bias"] - mix @ old["0.bias"]
