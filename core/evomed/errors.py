"""Errors whose message is meant for the user, and the checks that raise them."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class EvomedError(ValueError):
    """Bad input or settings. The message names the cause."""


class CompositionError(EvomedError):
    """The plugins of a run do not fit together, or one broke a hook's contract."""


class MissingColumn(EvomedError, KeyError):
    """A batch lacks a column."""

    __str__ = Exception.__str__


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what the work had come to.

    `so_far` is the `Result` when `evolve` raises it, or None if nothing was evaluated. A task of
    `map` raises it with its own result so far, and `map` with a list of each task's, or None.
    """

    def __init__(self, so_far: Any) -> None:
        super().__init__()
        self.so_far = so_far

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.so_far,)


def suggestion(name: str, known: Iterable[str]) -> str:
    """End a message about a wrong name with the nearest right one, or else a list."""
    by_lower_case = {each.lower(): each for each in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    names = [repr(each) for each in by_lower_case.values()]
    return f"choose from {', '.join(names[:30])}{', ...' if names[30:] else ''}"


def check_name(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among the known ones of its kind, such as "setting"."""
    if not isinstance(name, str) or name not in known:
        hint = suggestion(str(name), known) if known else "it takes none"
        raise EvomedError(f"there is no {kind} {name!r}; {hint}")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):  # type: ignore[operator]
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        kind = "a whole number" if whole else "a number"
        raise EvomedError(f"{name} must be {kind} {bounds}, not {value!r}")
