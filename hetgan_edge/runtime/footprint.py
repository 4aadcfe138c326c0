"""The memory and the multiplications that one run of a file takes, in any format."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

# The tensors that an operator reads, and those that it writes.
Access = tuple[Collection[Hashable], Collection[Hashable]]


@dataclass(frozen=True)
class Footprint:
    """On an image of so many `pixels`. `sizes` has the number of values in each activation."""

    pixels: int
    accesses: Sequence[Access]
    sizes: Mapping[Hashable, int]
    macs: int

    @property
    def widest(self) -> float:
        """The values in the largest activation, for each pixel of the image."""
        return max(self.sizes.values()) / self.pixels

    @property
    def most_alive(self) -> int:
        """The most values that activations hold at one time."""
        alive, most = set[Hashable](), max(self.sizes.values())
        for read, written in reversed(self.accesses):
            alive |= {*read, *written}
            most = max(most, sum(self.sizes.get(name, 0) for name in alive))
            alive -= {*written}
        return most

    def largest_squared(self, smaller: "Footprint") -> int:
        """The values in the largest activation that grows as the pixels squared, as attention's."""
        growth = math.pow(self.pixels / smaller.pixels, 1.5)
        grown = (n for name, n in self.sizes.items() if n > growth * smaller.sizes.get(name, n))
        return max(grown, default=0)


def activations(inputs: Collection[Hashable], accesses: Sequence[Access]) -> set[Hashable]:
    """The `inputs`, and all that is computed from them."""
    found = set(inputs)
    for read, written in accesses:
        found.update(written if found.intersection(read) else ())
    return found
