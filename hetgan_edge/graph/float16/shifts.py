"""By how many bits to shift each tensor, so that a graph keeps within float16.

A tensor with a shift of n is divided by 2 ** n. What an operator requires of its shifts is linear:
a product's is the sum of its factors', a root's is half its input's, and a convolution's weights
take up any difference. So the smallest shifts are the solution of an integer linear programme.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, assert_never

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from hetgan_edge.graph.float16.peaks import Peak
from hetgan_edge.graph.ir import Conv, Graph, Node
from hetgan_edge.graph.ops import general, lowered, pointwise, resampling, windows

LARGEST = 65504.0
# For photos that go further than the images tried, and for the partial sums of a convolution.
HEADROOM = 4.0
ROOMY = LARGEST / HEADROOM

# Float16 loses precision under 2 ** -14, so these are kept clear of that if they can be: a tensor's
# usual peak, a kernel's largest weight, and what is summed over a tile, which leaves no more room.
NORMAL_BITS = 14
LEAST_PEAK, LEAST_WEIGHT, LEAST_POOLED = 2.0**-4, 2.0**-10, 2.0**-NORMAL_BITS

# For each bit, against shifting one tensor. An extra multiplication costs time on the device.
MULTIPLYING, UNDERFLOWING, OVERFLOWING = 50.0, 100.0, 1e6

# Coefficients and the numbers of their variables.
Terms = list[tuple[int, int]]


@dataclass(frozen=True)
class Excess:
    """Something in the node that gives `tensor` is too large, at `value`."""

    tensor: str
    value: float
    kind: Literal["value", "sum", "weight"] = "value"


@dataclass(frozen=True)
class Shifts:
    """`read` has the shift at which a node takes an input, by the names of its output and that.

    Where it is not the input's own, a multiplication must come between. `excesses` are those of
    the graph as it is, and no shifts mend the ones that are `left`.
    """

    own: dict[str, int]
    read: dict[tuple[str, str], int]
    excesses: list[Excess]
    left: list[Excess]


def choose_shifts(graph: Graph, halved: Collection[str], peaks: Mapping[str, Peak]) -> Shifts:
    """`halved` names the nodes that are in float16. With no `peaks`, only their weights are."""
    plan = _Programme()
    own = {name: plan.variable() for name in graph.shapes}
    read = {(n.output, name): plan.variable() for n in graph.nodes for name in n.inputs}
    for name, shift in own.items():
        plan.charge([(1, shift)], 1.0, 0 if name in (*graph.inputs, graph.output) else math.inf)
    for node in graph.nodes:
        output, inputs = own[node.output], [read[node.output, name] for name in node.inputs]
        for name in dict.fromkeys(node.inputs):
            plan.charge([(1, read[node.output, name]), (-1, own[name])], MULTIPLYING, NORMAL_BITS)
        for terms in _equations(node, inputs, output):
            plan.require(terms, 0, 0)
        if node.output not in halved:
            continue
        if isinstance(node.op, Conv):
            weight = Excess(node.output, float(np.abs(node.op.weight).max()), "weight")
            plan.fit([(1, output), (-1, inputs[0])], weight, weight.value / LEAST_WEIGHT)
        if peaks:
            _fit_values(plan, graph, node, peaks, own, inputs)
    excesses = [excess for excess, _ in plan.demands]
    if not excesses:
        return Shifts(dict.fromkeys(own, 0), dict.fromkeys(read, 0), [], [])
    values = plan.solve()
    return Shifts(
        {name: values[index] for name, index in own.items()},
        {key: values[index] for key, index in read.items()},
        excesses,
        [excess for excess, lack in plan.demands if values[lack] or math.isinf(excess.value)],
    )


def _fit_values(
    plan: "_Programme",
    graph: Graph,
    node: Node,
    peaks: Mapping[str, Peak],
    own: dict[str, int],
    inputs: list[int],
) -> None:
    """A node's inputs are held in float16 too, even where an integer node gives them."""
    made, pooled = peaks[node.output], graph.shapes[node.output].pooled
    least = LEAST_POOLED if pooled else LEAST_PEAK
    bias = float(np.abs(node.op.bias).max()) if isinstance(node.op, Conv) else 0.0
    excess = Excess(node.output, max(made.largest, bias))
    plan.fit([(1, own[node.output])], excess, made.usual / least)
    for name, shift in zip(node.inputs, inputs, strict=True):
        given, floor = peaks[name], LEAST_POOLED if graph.shapes[name].pooled else least
        plan.fit([(1, own[name])], Excess(name, given.largest))
        plan.fit([(1, shift)], Excess(name, given.largest), given.usual / floor)
    plan.fit([(1, inputs[0])], Excess(node.output, made.total, "sum"))


def _equations(node: Node, inputs: list[int], output: int) -> list[Terms]:
    """The sums of shifts that must be zero for the node to keep its function."""
    match op := node.op:
        case windows.Conv():
            return []
        case pointwise.Arithmetic("mul" | "div" as kind):
            return [[(1, inputs[0]), (1 if kind == "mul" else -1, inputs[1]), (-1, output)]]
        case pointwise.Activation("sqrt" | "reciprocal" as kind):
            return [[(1, inputs[0]), (-2 if kind == "sqrt" else 1, output)]]
        case general.MatMul():
            return [[(1, inputs[0]), (1, inputs[1]), (-1, output)]]
        case pointwise.Activation() | pointwise.Softmax() | general.Table():
            return [[(1, inputs[0])], [(1, output)]]
        case (
            pointwise.Arithmetic() | pointwise.Clip() | pointwise.LeakyRelu() | pointwise.Concat()
            | windows.MaxPool() | windows.Pad() | windows.Crop()
            | resampling.DepthToSpace() | resampling.SpaceToDepth()
            | resampling.Enlarge() | resampling.Stretch() | resampling.Reduce()
            | lowered.Convert() | lowered.Slice() | lowered.Reshape()
            | general.Rearrange() | general.Gather() | general.Join()
        ):  # fmt: skip
            return [[(1, each), (-1, output)] for each in inputs]
        case _:
            assert_never(op)


class _Programme:
    """It always has a solution: each of `demands` has a variable for the bits that it lacks."""

    def __init__(self) -> None:
        self.demands: list[tuple[Excess, int]] = []
        self._variables: list[tuple[float, float, float]] = []
        self._rows: list[tuple[Terms, float, float]] = []

    def variable(self, cost: float = 0.0, low: float = -math.inf, high: float = math.inf) -> int:
        self._variables.append((cost, low, high))
        return len(self._variables) - 1

    def require(self, terms: Terms, low: float = -math.inf, high: float = math.inf) -> None:
        self._rows.append((terms, low, high))

    def charge(self, terms: Terms, cost: float, most: float) -> None:
        """The sum's magnitude has this `cost` for each unit, and may be up to `most`."""
        size = self.variable(cost, 0, most)
        self.require([*terms, (1, size)], low=0)
        self.require([*terms, (-1, size)], high=0)

    def fit(self, shift: Terms, excess: Excess, spare: float = 0.0) -> None:
        """`shift` is to bring the value within float16, and should divide by at most `spare`."""
        if 0 < spare < math.inf:
            over = self.variable(UNDERFLOWING, 0)
            self.require([*shift, (-1, over)], high=max(math.floor(math.log2(spare)), 0))
        limit = LARGEST if excess.kind == "weight" else ROOMY
        if excess.value > limit:
            self.demands.append((excess, self.variable(OVERFLOWING, 0)))
            shift = [*shift, (1, self.demands[-1][1])]
        if 0 < excess.value < math.inf:
            self.require(shift, low=math.ceil(math.log2(excess.value / limit)))

    def solve(self) -> list[int]:
        costs, *bounds = np.array(self._variables).T
        rows, low, high = zip(*self._rows, strict=True)
        entries = [
            (value, row, column) for row, terms in enumerate(rows) for value, column in terms
        ]
        values, *places = np.array(entries).T
        matrix = coo_array((values, tuple(places)), (len(rows), len(costs))).tocsr()
        limits = LinearConstraint(matrix, low, high)
        result = milp(costs, integrality=1, bounds=Bounds(*bounds), constraints=limits)
        return [round(value) for value in result.x]
