"""The maths that formulas' meanings are compiled against: branch-free, on `Lanes`.

The C library's exp, log and sin would be called lane by lane. These reduce the argument and
evaluate a polynomial. docs/formulas.md states their accuracy.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.lanes import FLOATS, Lanes
from evomed_plugins.expressions.functions import clip

# Adding this to a float32 rounds it to a whole number, which the lowest bits then hold.
_ROUNDER = 1.5 * 2**23
_MANTISSA_BITS = 23
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


def polynomial(x: Lanes, f: Callable[[Array], Array], low: float, high: float, degree: int) -> Any:
    """Approximate `f` by interpolation at Chebyshev points."""
    fitted = np.polynomial.Chebyshev.interpolate(f, degree, domain=[low, high])
    result, *rest = fitted.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    for coefficient in rest:
        result = x * result + coefficient
    return result


def _even(square: Lanes, f: Callable[[Array], Array], reach: float, degree: int) -> Any:
    """An even function that is 1 at 0, from the square of an argument within ±`reach`."""
    return square * polynomial(square, lambda s: (f(s**0.5) - 1) / s, 0, reach**2, degree) + 1.0


def _reduced(x: Lanes, period: float, *bits: int) -> tuple[Any, Lanes]:
    """x less the nearest multiple of `period`, and an integer whose low bits count the multiple.

    The period is taken off in parts of so many `bits`, whose products are exact, and a rest.
    """
    rounded = x * (1 / period) + _ROUNDER
    times = rounded - _ROUNDER
    for each in bits:
        part = math.floor(period * 2**each) / 2**each
        x, period = x - times * part, period - part
    return x - times * period, rounded.recast()


class FastMaths:
    @staticmethod
    def where(condition: Lanes, a: Any, b: Any) -> Lanes:
        values = (condition.like(each, FLOATS).value for each in (a, b))
        return condition.of(condition.builder.select(condition.value, *values))

    @staticmethod
    def logical_not(a: Lanes) -> Lanes:
        return a ^ 1

    @staticmethod
    def abs(x: Lanes) -> Lanes:
        return x.intrinsic("fabs")

    @staticmethod
    def sqrt(x: Lanes) -> Lanes:
        return x.intrinsic("sqrt")

    @staticmethod
    def exp(x: Lanes) -> Any:
        """For x within ±87."""
        rest, doublings = _reduced(x, math.log(2))
        near = 1.0 + rest * polynomial(rest, lambda r: np.expm1(r) / r, -0.35, 0.36, 4)
        return (near.recast() + (doublings << _MANTISSA_BITS)).recast()

    @staticmethod
    def log(x: Lanes) -> Any:
        """For positive x. An overflowed argument gives NaN, not a wrong number."""
        exponent = (x.recast() - _ROOT_HALF_BITS) & -(2**_MANTISSA_BITS)
        mantissa = (x.recast() - exponent).recast()
        # The divider is otherwise idle, and spares five terms.
        ratio = (mantissa - 1.0) / (mantissa + 1.0)
        whole = exponent.to_float() * (math.log(2) / 2**_MANTISSA_BITS) + (x - x)
        series = polynomial(ratio * ratio, lambda s: 2 * np.arctanh(s**0.5) / s**0.5, 0, 0.03, 2)
        return ratio * series + whole

    @classmethod
    def sin(cls, x: Lanes) -> Any:
        rest, half_turns = _reduced(x, math.pi, 6)
        # Far out, float32 cannot tell turns apart; the clip keeps the result bounded.
        rest = (clip(cls, rest, -1.6, 1.6).recast() ^ (half_turns << 31)).recast()
        return rest * _even(rest * rest, lambda r: np.sin(r) / r, 1.6, 3)

    @classmethod
    def cos(cls, x: Lanes) -> Any:
        rest, half_turns = _reduced(x, math.pi, 6)
        square = rest * rest
        near = _even(cls.where(square > 1.6**2, 1.6**2, square), np.cos, 1.6, 3)
        return (near.recast() ^ (half_turns << 31)).recast()

    @classmethod
    def tan(cls, x: Lanes) -> Any:
        rest, quarter_turns = _reduced(x, math.pi / 2, 6, 18)
        rest = clip(cls, rest, -0.8, 0.8)
        near = rest * _even(rest * rest, lambda r: np.tan(r) / r, 0.8, 5)
        odd = (quarter_turns & 1).to_float() > 0.0
        return cls.where(odd, near.like(-1.0) / (near + 1e-30), near)
