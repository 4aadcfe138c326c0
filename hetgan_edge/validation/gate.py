"""Limits on how much quality may be lost."""

from collections.abc import Iterable

from hetgan_edge.records import Record
from hetgan_edge.validation.evaluate import Row
from hetgan_edge.validation.scores import Scores


class Limits(Record):
    """The largest drop allowed in each metric; None allows any."""

    model_config = Record.model_config | {"allow_inf_nan": True}

    psnr: float | None = None
    ssim: float | None = None
    vif: float | None = None
    fsim: float | None = None

    @property
    def any(self) -> bool:
        return bool(self.model_dump(exclude_none=True))

    def exceeded(self, subject: str, drop: Scores, against: str) -> list[str]:
        return [
            f"{subject} loses {getattr(drop, name):.4f} {name.upper()} against {against}; "
            f"the limit is {limit:g}"
            for name, limit in self.model_dump(exclude_none=True).items()
            if not getattr(drop, name) <= limit
        ]

    def failures(self, rows: Iterable[Row]) -> list[str]:
        """A line for each limit that a row breaks, against float."""
        compared = ((f"{row.file} ({row.setting})", row.drop) for row in rows)
        return [
            line for name, drop in compared if drop for line in self.exceeded(name, drop, "float")
        ]
