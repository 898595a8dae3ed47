"""A calculation as the source of a program, in Python or JavaScript."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from evomed import EvomedError
from evomed_learn.export.calculation import Calculation, Cell
from evomed_learn.preprocessing.features import Feature
from evomed_plugins.expressions import Function, functions_of, write


def meaning_of(function: Function) -> Callable[..., Any]:
    if function.meaning is None:
        raise EvomedError(f"cannot export {function.name!r}: it is not a built-in function")
    return function.meaning


def _infix(sign: str) -> Callable[["Source", Any], "Source"]:
    return lambda self, other: Source(f"({self} {sign} {other})")


def _reflected(sign: str) -> Callable[["Source", Any], "Source"]:
    return lambda self, other: Source(f"({other} {sign} {self})")


class Source(str):
    """Text whose operators give more text."""

    __add__, __sub__, __mul__, __truediv__ = map(_infix, "+-*/")
    __radd__, __rsub__, __rmul__ = map(_reflected, "+-*")
    __lt__, __gt__, __and__, __or__, __xor__ = map(_infix, "<>&|^")  # type: ignore[assignment]

    def __neg__(self) -> "Source":
        return Source(f"(-{self})")


class Program(NamedTuple):
    """`names` are the variables, by the number of their input, and `steps` assign to them."""

    names: list[str]
    definitions: list[str]
    steps: list[str]


class Language:
    """The maths that writes a meaning as source. `operators` are those that need no definition."""

    def __init__(self, operators: Iterable[str], **patterns: str) -> None:
        self._operators, self._patterns = set(operators), patterns

    def program(self, calculation: Calculation) -> Program:
        values = [value for _, value in calculation.steps]
        called = [f for f in functions_of(*values) if f.plain or f.name not in self._operators]
        calls = {f.name: f"_{f.name}" for f in called}
        names = [f"x{n}" for n in range(len(calculation.features))]
        # A word may go on with a label, which is the user's text.
        own = [f"{word.split('_')[0]}_{n}" for n, (word, _) in enumerate(calculation.steps, 1)]
        names += own
        steps = [f"{n} = {write(v, names, calls)}" for n, v in zip(own, values, strict=True)]
        return Program(names, list(map(self._definition, called)), steps)

    def feature_value(self, feature: Feature, cell: str) -> str:
        """`cell` is the source of its column's number or category position."""
        read = Cell[str](cell, self.is_missing(cell), self.has_no_value(cell))
        return str(read.feature_value(self, feature, feature.positions))

    def _definition(self, function: Function) -> str:
        parameters = "abc"[: len(function.takes)]
        body = meaning_of(function)(self, *map(Source, parameters))
        return self._patterns["define"].format(function.name, ", ".join(parameters), body)

    def __getattr__(self, name: str) -> Callable[..., Source]:
        usual = self._patterns["call"].replace("NAME", name.replace("arc", "a"))
        pattern = {"reciprocal": "(1.0 / {})", **self._patterns}.get(name, usual)
        return lambda *arguments: Source(pattern.format(*arguments))


_ARITHMETIC = ("add", "sub", "mul", "lt", "gt")
PYTHON = Language(
    [*_ARITHMETIC, "and", "or", "not", "if"],
    define="def _{}({}):\n    return {}",
    call="math.NAME({})",
    abs="abs({})",
    minimum="min({}, {})",
    maximum="max({}, {})",
    among="{} in {}",
    is_missing="math.isnan({})",
    has_no_value="not math.isfinite({})",
    where="({1} if {0} else {2})",
    logical_not="(not {})",
)
JAVASCRIPT = Language(
    _ARITHMETIC,
    define="const _{} = ({}) => {};",
    call="Math.NAME({})",
    minimum="Math.min({}, {})",
    maximum="Math.max({}, {})",
    among="{1}.includes({0})",
    is_missing="{} === null",
    has_no_value="!Number.isFinite({})",
    where="({} ? {} : {})",
    logical_not="(!{})",
)
