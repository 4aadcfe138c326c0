"""The module that `prepare_qat` gives, whose integers `convert` writes as they are."""

from dataclasses import dataclass

from hetgan_edge.errors import InputError
from hetgan_edge.export.recognition import Subject
from hetgan_edge.export.request import Request
from hetgan_edge.graph.ir import Graph
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.quant.trainable import Trainable
from hetgan_edge.tasks.declared import Declared

SETTING = SETTINGS["int8-qat"]


@dataclass(frozen=True)
class Origin:
    """The float model that was prepared, and what its files' cards are to say of calibration."""

    subject: Subject
    calibrated_on: str
    calibrated_range: dict[str, tuple[float, float]] | None


class Prepared(Trainable):
    """Train it as any module, and then pass it to `convert`."""

    def __init__(self, graph: Graph, origin: Origin) -> None:
        super().__init__(graph)
        self.origin = origin

    def check(self, request: Request, with_weights: bool) -> None:
        """Refuse what would need other integers than the trained ones."""
        if request.precision not in ("int8", SETTING.name):
            raise InputError(f"a module from prepare_qat converts only as int8 or {SETTING.name}")
        requantizes = request.has_calib or request.keep_float or request.allow_mixed
        if requantizes or with_weights or request.declared != Declared():
            raise InputError(
                "a module from prepare_qat is already quantized, so calib, keep_float, task and "
                "sigma go to prepare_qat, and convert takes no option that changes the model"
            )
        needs_limit = request.target is None or request.target.pair_limit
        if needs_limit and not self._start.pair_limit:
            raise InputError("give convert the target that prepare_qat was given")
