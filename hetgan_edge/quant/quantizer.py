"""From a float graph to the graph of any setting, sharing the work that settings have in common."""

from collections.abc import Collection
from dataclasses import replace

from hetgan_edge.graph.ir import Graph
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.context import Context
from hetgan_edge.quant.passes import Pass, passes_for
from hetgan_edge.quant.prepare import keep_layers_float, prepare
from hetgan_edge.quant.settings import Setting
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.tasks.calibration import Calibration


class Quantizer:
    """`keep_float` names layers that no setting is to quantize."""

    def __init__(
        self,
        graph: Graph,
        calibration: Calibration,
        source: object,
        progress: Progress = silent,
        keep_float: Collection[str] = (),
        target: Target | None = None,
    ) -> None:
        graph = replace(graph, pair_limit=target.pair_limit) if target else graph
        graph = keep_layers_float(graph, keep_float, source) if keep_float else graph
        self.context = Context(prepare(graph), calibration, source, progress)
        self._results: dict[tuple[Pass, ...], Graph] = {(): graph}

    def __call__(self, setting: Setting) -> Graph:
        return self.run(passes_for(setting))

    def run(self, passes: tuple[Pass, ...]) -> Graph:
        if passes not in self._results:
            start = self.run(passes[:-2]) if passes[-1].restarts else None
            self._results[passes] = passes[-1](self.context, self.run(passes[:-1]), start)
        return self._results[passes]

    def kept(self, setting: Setting) -> list[str]:
        """The names of the setting's passes that changed the graph."""
        passes = passes_for(setting)
        graphs = [self.run(passes[:count]) for count in range(len(passes) + 1)]
        steps = zip(passes, graphs, graphs[1:], strict=False)
        return [each.name for each, before, after in steps if after is not before]

    @property
    def sensitivities(self) -> dict[str, float]:
        return self.context.sensitivities
