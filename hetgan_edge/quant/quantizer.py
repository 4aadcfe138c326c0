"""From a float graph to the graph of any setting, sharing the work that settings have in common."""

import logging
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.data.calibration import Calibration
from hetgan_edge.errors import InputError
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant import ptq
from hetgan_edge.quant.channel_ranges import learn_channel_ranges
from hetgan_edge.quant.observe import Observed, observe
from hetgan_edge.quant.ranges import bounded, choose_grids, fixed_grids
from hetgan_edge.quant.residual import split_residual
from hetgan_edge.quant.sensitivity import most_sensitive, sensitivities
from hetgan_edge.quant.settings import Setting
from hetgan_edge.quant.twins import twin_channels

FITTED_PATCHES = 32
JUDGED_PATCHES = 12
PATCH_SIDE = 64
SENSITIVITY_PATCHES = 3
QAT_BATCH = 4
QAT_SIDE = 32

# `int8-mixed` keeps in float the layers that cause this share of the error.
FLOAT_ERROR_SHARE = 0.6

# Twin channels and a split residual each take a little time, so must cut the error to this share.
WORTHWHILE_ERROR_SHARE = 0.9


class Quantizer:
    def __init__(
        self, graph: ir.Graph, calibration: Calibration, source: object, progress: Progress = silent
    ) -> None:
        self.float_graph, self.calibration = graph, calibration
        self.source, self.progress = source, progress
        self.graph = _integer_ready(graph)
        self._done: dict[Setting, ir.Graph] = {}

    def __call__(self, setting: Setting) -> ir.Graph:
        if setting.weights != "int8":
            return self.float_graph
        if setting not in self._done:
            graph = self._train() if setting.trained else self._quantize(setting)
            if setting.tuned and graph.integer:
                graph = self._if_worth_it(split_residual(graph), graph)
            self._done[setting] = graph
        return self._done[setting]

    def _if_worth_it(self, slower: ir.Graph | None, graph: ir.Graph) -> ir.Graph:
        error = self.judge.error
        return slower if slower and error(slower) < WORTHWHILE_ERROR_SHARE * error(graph) else graph

    def _pairs(self, count: int, side: int, seed: int) -> tuple[Tensor, Tensor]:
        stride = measure_geometry(self.graph).stride
        images = self.calibration.patches(count, max(-(-side // stride), 4) * stride, seed)
        noisy, clean = (
            torch.from_numpy(np.ascontiguousarray(i)).permute(0, 3, 1, 2) for i in images
        )
        return noisy, clean

    def _lesson(self, count: int, side: int, seed: int) -> tuple[Tensor, Tensor]:
        """Noisy patches, and what QAT should make of them."""
        noisy, clean = self._pairs(count, side, seed)
        if self.calibration.clean_targets:
            return noisy, clean
        return noisy, execute.run(self.graph, noisy).clamp(0, 1)

    @cached_property
    def fitted(self) -> Tensor:
        return self._pairs(FITTED_PATCHES, PATCH_SIDE, seed=0)[0]

    @cached_property
    def judge(self) -> ptq.Judge:
        return ptq.Judge.of(self.graph, self._pairs(JUDGED_PATCHES, PATCH_SIDE, seed=1)[0])

    @cached_property
    def _observed(self) -> dict[str, Observed]:
        self.progress("Calibrating", 0.0)
        observed = observe(self.graph, self.fitted)
        for name, seen in observed.items():
            if not np.isfinite(seen.high - seen.low).all():
                raise InputError(f"{self.source}: node {name} overflows on the calibration images")
        return observed

    @cached_property
    def ranged(self) -> ir.Graph:
        everything = ptq.with_integer_nodes(self.graph, self.graph.shapes)
        return ptq.best_ranges(everything, self._observed, self.judge, self.progress)

    @cached_property
    def sensitivities(self) -> dict[str, float]:
        count = SENSITIVITY_PATCHES
        judge = ptq.Judge(self.judge.patches[:count], self.judge.expected[:count])
        return sensitivities(self.ranged, judge, self.progress)

    @cached_property
    def _ptq(self) -> ir.Graph:
        return self.all_integer(self.ranged)

    def all_integer(self, ranged: ir.Graph) -> ir.Graph:
        """`ranged`, whose weights are float, with twin channels if they help, and then rounded."""
        start = self._if_worth_it(twin_channels(ranged, self._observed), ranged)
        return self._rounded(start, set(start.shapes))

    def _rounded(self, start: ir.Graph, names: set[str]) -> ir.Graph:
        fitted = ptq.fitted_weights(start, names, self.fitted, self.progress)
        return min(fitted, ptq.nearest_weights(start, names), key=self.judge.error)

    def _quantize(self, setting: Setting) -> ir.Graph:
        names = {node.output for node in self.graph.nodes}
        if not setting.tuned:
            start = ptq.with_integer_nodes(choose_grids(self.graph, self._observed, 0), names)
            return ptq.nearest_weights(start, names, setting.per_channel)
        match setting.activations:
            case "all":
                return self._ptq
            case "none":
                return self._rounded(self.float_graph, names)
            case "separable":
                names = _separable(self.graph)
            case "robust":
                names -= most_sensitive(self.sensitivities, FLOAT_ERROR_SHARE)
        return self._rounded(ptq.with_integer_nodes(self.ranged, names), names)

    def _train(self) -> ir.Graph:
        # Importing torchao logs a deprecation of its own.
        logging.getLogger("torch.utils._pytree").setLevel(logging.ERROR)
        from hetgan_edge.quant.qat import train_quantized

        lessons = cache(lambda step: self._lesson(QAT_BATCH, QAT_SIDE, seed=2 + step))
        judge = self.judge
        if self.calibration.clean_targets:
            judge = ptq.Judge(*self._pairs(JUDGED_PATCHES, PATCH_SIDE, seed=1))
        best, ranged = self._ptq, learn_channel_ranges(self.ranged, lessons, self.progress)
        if ranged is not self.ranged:
            best = min(self.all_integer(ranged), best, key=judge.error)
        fixed = fixed_grids(self.graph, self._observed)
        return min(train_quantized(best, fixed, lessons, self.progress), best, key=judge.error)


def _integer_ready(graph: ir.Graph) -> ir.Graph:
    """The same function, with every clamp on a node whose int8 form can apply it."""
    nodes = []
    for node in graph.nodes:
        identity = ir.channel_map(np.ones(graph.shapes[node.output].channels))
        node = replace(node, op=identity) if isinstance(node.op, ir.Clip) else node
        if node.output == graph.output and bounded(node) and node.clamp[1] < 1:
            # The output's grid is fixed, so it cannot be the one that clamps.
            nodes.append(replace(node, output=f"{node.output}:clamped"))
            node = ir.Node(identity, (nodes[-1].output,), node.output)
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def _separable(graph: ir.Graph) -> set[str]:
    """Depthwise convolutions, the pointwise ones beside them, and the adds between those."""
    convs = {node.output: node.op for node in graph.nodes if isinstance(node.op, ir.Conv)}
    depthwise = {name for name, op in convs.items() if op.depthwise and op.span != (1, 1)}
    names = set(depthwise)
    for node in graph.nodes:
        neighbours = {*node.inputs, *(reader.output for reader in graph.consumers[node.output])}
        if node.output in convs:
            if convs[node.output].span == (1, 1) and neighbours & depthwise:
                names.add(node.output)
        elif names.issuperset(node.inputs):
            names.add(node.output)
    return names
