"""How long operations report on themselves."""

from collections.abc import Callable

# Called with what is being done, and the share of it that is finished (0 to 1).
Progress = Callable[[str, float], None]


def silent(activity: str, done: float) -> None:
    """The default: report nothing."""
