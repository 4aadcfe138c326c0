"""The errors that a caller is expected to handle."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, folder or option cannot be used. The message names it and the cause, in one line."""


class TrainingDivergedError(RuntimeError):
    """The loss stopped being finite. The last good checkpoint is intact."""


@contextmanager
def blaming(subject: object, failure: str) -> Iterator[None]:
    """Turn whatever a library raises while it handles a user's file into an `InputError`.

    Decoders and runtimes raise a dozen unrelated exception types on a damaged file.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{subject}: {failure} ({' '.join(cause.split())[:300]})") from error
