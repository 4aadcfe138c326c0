"""Tying an edge network's kernels so that it treats a turned or mirrored image alike.

Channels come in groups of eight, one for each symmetry of the square (Cohen and Welling, 2016).
An eighth of the weights are then free, and learn from all eight orientations of every patch. The
kernels stay ordinary ones, so nothing changes on export.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

SYMMETRIES = 8


def _orient(kernel: Tensor, symmetry: int) -> Tensor:
    return (kernel.flip(2) if symmetry >= 4 else kernel).rot90(symmetry % 4, (1, 2))


def _products() -> list[list[int]]:
    """`[a][b]` is the symmetry that does b and then a."""
    images = [_orient(torch.arange(9).view(1, 3, 3), symmetry) for symmetry in range(SYMMETRIES)]
    listed = [image.tolist() for image in images]
    return [[listed.index(_orient(b, a).tolist()) for b in images] for a in range(SYMMETRIES)]


def _sources(shape: torch.Size) -> Tensor:
    """For each weight (outputs, height, width, inputs), its place among the free ones."""
    places = torch.arange(shape.numel() // SYMMETRIES).view(-1, *shape[1:])
    if len(shape) == 1:
        return places.repeat_interleave(SYMMETRIES)
    copies = []
    for symmetry, product in enumerate(_products()):
        copy = _orient(places, symmetry)
        if shape[3] % SYMMETRIES == 0:  # An image's own channels are not grouped.
            copy = torch.unflatten(copy, 3, (-1, SYMMETRIES))[..., torch.tensor(product).argsort()]
        copies.append(copy.reshape(places.shape))
    return torch.stack(copies, 1).flatten()


def _stored(weights: Tensor) -> Tensor:
    """A view with the axes in the order that training stores them."""
    return weights.detach().movedim(1, -1) if weights.ndim > 1 else weights.detach()


class TiedWeights:
    """`free` holds the weights to optimise, from which those of `parameters` follow."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.free: list[Tensor] = []
        self._tied: list[tuple[Tensor, Tensor, Tensor]] = []
        for parameter in parameters:
            if len(parameter) % SYMMETRIES:
                self.free.append(parameter)
                continue
            self.free.append(parameter.detach()[::SYMMETRIES].clone())
            sources = _sources(_stored(parameter).shape).to(parameter.device, torch.int32)
            self._tied.append((parameter, self.free[-1], sources))

    def hold(self) -> bool:
        """Whether the parameters are symmetric now."""
        return all(
            torch.equal(_stored(parameter).flatten(), _stored(free).flatten()[sources])
            for parameter, free, sources in self._tied
        )

    def gather(self) -> None:
        """Give `free` the parameters' values, and the sum of each one's copies' gradients."""
        for parameter, free, sources in self._tied:
            assert parameter.grad is not None
            sums = free.new_zeros(free.numel())
            sums.index_add_(0, sources, _stored(parameter.grad).flatten())
            free.copy_(parameter.detach()[::SYMMETRIES])
            free.grad = torch.empty_like(free)
            _stored(free.grad).copy_(sums.view(_stored(free).shape))

    def spread(self) -> None:
        for parameter, free, sources in self._tied:
            values = _stored(free).flatten().index_select(0, sources)
            _stored(parameter).copy_(values.view(_stored(parameter).shape))


def make_symmetric(network: nn.Module) -> None:
    TiedWeights(network.parameters()).spread()
