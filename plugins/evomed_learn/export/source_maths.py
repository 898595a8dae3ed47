"""The maths that writes a function's meaning as Python source."""

from collections.abc import Callable
from typing import Any


def _infix(sign: str) -> Callable[["Source", Any], "Source"]:
    return lambda self, other: Source(f"({self} {sign} {other})")


class Source(str):
    """Text whose operators give more text."""

    __add__, __sub__, __mul__, __truediv__ = map(_infix, "+-*/")
    __lt__, __gt__, __and__, __or__, __xor__ = map(_infix, "<>&|^")  # type: ignore[assignment]

    def __neg__(self) -> "Source":
        return Source(f"(-{self})")


class PythonMaths:
    @staticmethod
    def where(condition: Source, a: Any, b: Any) -> Source:
        return Source(f"({a} if {condition} else {b})")

    @staticmethod
    def logical_not(a: Source) -> Source:
        return Source(f"(not {a})")

    def __getattr__(self, name: str) -> Callable[[Source], Source]:
        return lambda a: Source(f"math.{'fabs' if name == 'abs' else name}({a})")
