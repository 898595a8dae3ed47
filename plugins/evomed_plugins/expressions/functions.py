"""The meaning of each function of a formula, protection included, declared once.

A meaning is written against `m`, one of several kinds of maths: numpy's here, float32 vectors
in the compiled machine, and text in the exports. Each offers the operators + − × ÷ < > & | ^,
and `where`, `logical_not`, `abs`, `sqrt`, `exp`, `log`, `sin`, `cos` and `tan`.

A `gradient` is the function's step of reverse-mode differentiation. From `m`, the derivative `g`
of something by the result, the result `y` and the arguments, it gives that derivative by each
argument.
"""

import inspect
import keyword
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomed import EvomedError
from evomed.batch import Array

TINY = 1e-9
EQUAL_WITHIN = 1e-6
# exp(80) still fits float32.
MAX_EXPONENT = 80.0


@dataclass(frozen=True, eq=False)
class Function:
    """A function of formulas: built in, with a `meaning`, or a user's `plain` Python function.

    Attributes
    ----------
    protects : the argument, if any, for which zero or a change of sign needs protection
    """

    name: str
    takes: Sequence[type]
    gives: type
    meaning: Callable[..., Any] | None = None
    plain: Callable[..., Any] | None = None
    # These follow from the meaning, so a checkpoint's fingerprint leaves them out.
    gradient: Callable[..., Sequence[Any]] | None = field(default=None, compare=False)
    protects: int | None = field(default=None, compare=False)

    @property
    def identifier(self) -> str:
        """The name in Python source, where `if` and `and` are taken."""
        return self.name + "_" * keyword.iskeyword(self.name)

    def __call__(self, *arguments: Any) -> Any:
        """The value in float64, for numbers or arrays."""
        typed = [
            np.asarray(argument, dtype=bool if kind is bool else np.float64)
            for argument, kind in zip(arguments, self.takes, strict=True)
        ]
        with np.errstate(all="ignore"):
            values = self.meaning(np, *typed) if self.meaning else self._call_plain(typed)
        return values[()]

    def differences(self, m: Any, g: Array, y: Array, *arguments: Array) -> list[Array]:
        """A `gradient` by central differences, for a function that declares none."""
        found = []
        for at, argument in enumerate(arguments):
            step = 1e-5 * np.maximum(np.abs(argument), 0.01)
            up, down = (
                self(*arguments[:at], argument + move, *arguments[at + 1 :])
                for move in (step, -step)
            )
            found.append(g * (up - down) / (2 * step))
        return found

    def _call_plain(self, arguments: list[Array]) -> Any:
        def one_row(*values: Any) -> float:
            try:
                return float(self.plain(*values))  # type: ignore[misc]
            except (ArithmeticError, ValueError):
                return math.nan
            except TypeError as error:
                raise EvomedError(
                    f"the function {self.name} fails on {values}: {error}. Formulas compute with "
                    "floats, unless a typed primitive set declares bool"
                ) from error

        return np.vectorize(one_row, otypes=[np.float64])(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.meaning:
            return _built_in, (self.name,)
        return Function, (self.name, self.takes, self.gives, None, self.plain)


BUILT_IN: dict[str, Function] = {}


def _built_in(name: str) -> Function:
    return BUILT_IN[name]


def _flat(m: Any, g: Any, y: Any, *arguments: Any) -> list[Any]:
    return [g * 0.0 for _ in arguments]


def _define(
    *takes: type,
    gives: type = float,
    gradient: Callable[..., Sequence[Any]] = _flat,
    protects: int | None = None,
) -> Callable[[Callable[..., Any]], Function]:
    def register(meaning: Callable[..., Any]) -> Function:
        name = meaning.__name__.rstrip("_")
        BUILT_IN[name] = Function(name, takes, gives, meaning, None, gradient, protects)
        return BUILT_IN[name]

    return register


def clip(m: Any, a: Any, low: Any, high: Any) -> Any:
    at_least_low = m.where(a < low, low, a)
    return m.where(at_least_low > high, high, at_least_low)


def _bounded_exp(m: Any, a: Any) -> Any:
    return m.exp(clip(m, a, -MAX_EXPONENT, MAX_EXPONENT))


def _log_of_size(m: Any, a: Any) -> Any:
    return m.log(m.where(m.abs(a) < TINY, TINY, m.abs(a)))


def _over(m: Any, a: Any, b: Any) -> Any:
    """a ÷ b as a derivative: 0 where the protection of b has made the function flat."""
    return m.where(m.abs(b) < TINY, 0.0, a / b)


def _unless_bounded(m: Any, a: Any, y: Any) -> Any:
    return m.where(y > 0.999 * math.exp(MAX_EXPONENT), 0.0, a * y)


def _to_one(m: Any, g: Any, to_first: Any) -> list[Any]:
    return [m.where(to_first, g, 0.0), m.where(to_first, 0.0, g)]


def _div_gradient(m: Any, g: Any, y: Any, a: Any, b: Any) -> list[Any]:
    by_dividend = g / m.where(m.abs(b) < TINY, 1.0, b)
    return [by_dividend, m.where(m.abs(b) < TINY, 0.0, -by_dividend * y)]


def _pow_gradient(m: Any, g: Any, y: Any, a: Any, b: Any) -> list[Any]:
    by_exponent = _unless_bounded(m, g, y)
    return [_over(m, by_exponent * b, a), by_exponent * _log_of_size(m, a)]


@_define(float, float, gradient=lambda m, g, y, a, b: [g, g])
def add(m: Any, a: Any, b: Any) -> Any:
    return a + b


@_define(float, float, gradient=lambda m, g, y, a, b: [g, -g])
def sub(m: Any, a: Any, b: Any) -> Any:
    return a - b


@_define(float, float, gradient=lambda m, g, y, a, b: [g * b, g * a])
def mul(m: Any, a: Any, b: Any) -> Any:
    return a * b


@_define(float, float, gradient=_div_gradient, protects=1)
def div(m: Any, a: Any, b: Any) -> Any:
    return a / m.where(m.abs(b) < TINY, 1.0, b)


@_define(float, float, gradient=lambda m, g, y, a, b: [g * 0.5, g * 0.5])
def mean(m: Any, a: Any, b: Any) -> Any:
    return (a + b) * 0.5


@_define(float, float, gradient=_pow_gradient, protects=0)
def pow_(m: Any, a: Any, b: Any) -> Any:
    return _bounded_exp(m, b * _log_of_size(m, a))


@_define(float, float, gradient=lambda m, g, y, a, b: _to_one(m, g, a < b))
def min_(m: Any, a: Any, b: Any) -> Any:
    return m.where(b < a, b, a)


@_define(float, float, gradient=lambda m, g, y, a, b: _to_one(m, g, a > b))
def max_(m: Any, a: Any, b: Any) -> Any:
    return m.where(b > a, b, a)


@_define(float, gradient=lambda m, g, y, a: [-g])
def neg(m: Any, a: Any) -> Any:
    return -a


@_define(float, gradient=lambda m, g, y, a: [m.where(a < 0.0, -g, g)])
def abs_(m: Any, a: Any) -> Any:
    return m.abs(a)


@_define(float, gradient=lambda m, g, y, a: [g * (a + a)])
def square(m: Any, a: Any) -> Any:
    return a * a


@_define(float, gradient=lambda m, g, y, a: [_over(m, g * y, a + a)], protects=0)
def sqrt(m: Any, a: Any) -> Any:
    return m.sqrt(m.abs(a))


@_define(float, gradient=lambda m, g, y, a: [_unless_bounded(m, g, y)])
def exp(m: Any, a: Any) -> Any:
    return _bounded_exp(m, a)


@_define(float, gradient=lambda m, g, y, a: [_over(m, g, a)], protects=0)
def log(m: Any, a: Any) -> Any:
    return _log_of_size(m, a)


@_define(float, gradient=lambda m, g, y, a: [g * m.cos(a)])
def sin(m: Any, a: Any) -> Any:
    return m.sin(a)


@_define(float, gradient=lambda m, g, y, a: [-g * m.sin(a)])
def cos(m: Any, a: Any) -> Any:
    return m.cos(a)


@_define(float, gradient=lambda m, g, y, a: [g + g * y * y])
def tan(m: Any, a: Any) -> Any:
    return m.tan(a)


@_define(float)
def sign(m: Any, a: Any) -> Any:
    return m.where(a > 0.0, 1.0, m.where(a < 0.0, -1.0, 0.0))


@_define(bool, float, float, gradient=lambda m, g, y, a, b, c: [g * 0.0, *_to_one(m, g, a)])
def if_(m: Any, a: Any, b: Any, c: Any) -> Any:
    return m.where(a, b, c)


@_define(float, float, gives=bool)
def lt(m: Any, a: Any, b: Any) -> Any:
    return a < b


@_define(float, float, gives=bool)
def gt(m: Any, a: Any, b: Any) -> Any:
    return a > b


@_define(float, float, gives=bool)
def eq(m: Any, a: Any, b: Any) -> Any:
    return m.abs(a - b) < EQUAL_WITHIN


@_define(bool, bool, gives=bool)
def and_(m: Any, a: Any, b: Any) -> Any:
    return a & b


@_define(bool, bool, gives=bool)
def or_(m: Any, a: Any, b: Any) -> Any:
    return a | b


@_define(bool, bool, gives=bool)
def xor(m: Any, a: Any, b: Any) -> Any:
    return a ^ b


@_define(bool, gives=bool)
def not_(m: Any, a: Any) -> Any:
    return m.logical_not(a)


ARITHMETIC = ("add", "sub", "mul", "div")
HYBRID = (
    *(*ARITHMETIC, "mean", "pow", "exp", "log", "sin", "cos", "tan", "sqrt", "sign"),
    *("if", "lt", "gt", "eq", "and", "or", "xor", "not"),
)

# What DEAP users put into their sets, where it means exactly what ours does.
_EQUIVALENTS = {
    getattr(module, name): BUILT_IN[ours]
    for module, names in [
        (operator, {name: name for name in ("add", "sub", "mul", "neg", "abs", "lt", "gt")}),
        (math, {name: name for name in ("sin", "cos", "tan")}),
        (np, {"add": "add", "subtract": "sub", "multiply": "mul", "sin": "sin", "cos": "cos"}),
    ]
    for name, ours in names.items()
}


def as_function(
    function: Callable[..., Any],
    name: str | None = None,
    takes: Sequence[type] | None = None,
    gives: type = float,
) -> Function:
    """Wrap a plain function of numbers. By default its required parameters are the arguments."""
    if isinstance(function, Function):
        return function
    if function in _EQUIVALENTS:
        return _EQUIVALENTS[function]
    if takes is None and isinstance(function, np.ufunc):
        takes = [float] * function.nin
    if takes is None:
        parameters = inspect.signature(function).parameters.values()
        takes = [float for each in parameters if each.default is each.empty]
    return Function(name or function.__name__, takes, gives, plain=function)
