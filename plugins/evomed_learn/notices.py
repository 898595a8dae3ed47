"""Telling the user what was done with their data."""

import warnings
from collections.abc import Iterable


class DataNotice(UserWarning):
    """Something about the data or the result that was handled, and that the user should know."""


def notify(message: str) -> None:
    warnings.warn(message, DataNotice, stacklevel=3)


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    quoted = [repr(str(value)[:60]) for value in values]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")
