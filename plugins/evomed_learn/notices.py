"""Telling the user what was done with their data."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from evomed import EvomedError

MAX_PROBLEMS = 20


class DataNotice(UserWarning):
    """Something about the data or the result that was handled, and that the user should know."""


# Python's warning filters belong to the whole process, and this to one thread.
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def notify(message: str) -> None:
    if (notes := _notes.get()) is None:
        warnings.warn(message, DataNotice, stacklevel=3)
    elif message not in notes:
        notes.append(message)


@contextmanager
def numbering_rows(positions: Any) -> Iterator[None]:
    """Let errors about some of a file's rows, at these positions, count as the file does."""
    try:
        yield
    except EvomedError as error:
        error.args = (renumbered(str(error), positions),)
        raise


def renumbered(message: str, positions: Any) -> str:
    def in_file(found: re.Match[str]) -> str:
        row = int(found[0])
        return str(positions[row - 1] + 1 if 0 < row <= len(positions) else row)

    return re.sub(r"(?<=data row )\d+", in_file, message)


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Add the block's notices to `notes` instead of giving them."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


def without_notices() -> AbstractContextManager[object]:
    """For rows about which the user has already heard."""
    return noting([])


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    quoted = [repr(str(value)[:60]) for value in values]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")


def refuse_all(problems: Collection[str]) -> None:
    """One error for all that is wrong with a table, so that it can be put right in one go."""
    if len(problems) > 1:
        listed = [f"({n}) {problem}" for n, problem in enumerate(problems, 1)][:MAX_PROBLEMS]
        listed += ["`evomed check` lists the others"] * (len(problems) > MAX_PROBLEMS)
        raise EvomedError(f"the table has {len(problems):,} problems:\n" + ".\n".join(listed))
    if problems:
        raise EvomedError(*problems)
