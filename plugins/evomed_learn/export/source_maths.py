"""The kinds of maths that write a function's meaning as source: Python's and SQL's."""

from collections.abc import Callable
from typing import Any

from evomed import EvomedError
from evomed_plugins.expressions import Function


def meaning_of(function: Function) -> Callable[..., Any]:
    if function.meaning is None:
        raise EvomedError(f"cannot export {function.name!r}: it is not a built-in function")
    return function.meaning


def _infix(sign: str) -> Callable[["Source", Any], "Source"]:
    return lambda self, other: type(self)(f"({self} {sign} {other})")


class Source(str):
    """Text whose operators give more text."""

    __add__, __sub__, __mul__, __truediv__ = map(_infix, "+-*/")
    __lt__, __gt__, __and__, __or__, __xor__ = map(_infix, "<>&|^")  # type: ignore[assignment]

    def __neg__(self) -> "Source":
        return type(self)(f"(-{self})")


class SqlSource(Source):
    __and__, __or__, __xor__ = map(_infix, ("AND", "OR", "<>"))


class PythonMaths:
    @staticmethod
    def where(condition: Source, a: Any, b: Any) -> Source:
        return Source(f"({a} if {condition} else {b})")

    @staticmethod
    def logical_not(a: Source) -> Source:
        return Source(f"(not {a})")

    def __getattr__(self, name: str) -> Callable[[Source], Source]:
        return lambda a: Source(f"math.{'fabs' if name == 'abs' else name}({a})")


class SqlMaths:
    @staticmethod
    def where(condition: Source, a: Any, b: Any) -> Source:
        return SqlSource(f"(CASE WHEN {condition} THEN {a} ELSE {b} END)")

    @staticmethod
    def logical_not(a: Source) -> Source:
        return SqlSource(f"(NOT {a})")

    def __getattr__(self, name: str) -> Callable[[Source], Source]:
        return lambda a: SqlSource(f"{'LN' if name == 'log' else name.upper()}({a})")
