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


def _less_multiple(x: Lanes, times: Lanes, constant: float) -> Lanes:
    """x − times × constant, with the constant in parts whose products are exact."""
    for bits in 6, 16:
        part = math.floor(constant * 2**bits) / 2**bits
        x, constant = x - times * part, constant - part
    return x - times * constant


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
        rounded = x * (1 / math.log(2)) + _ROUNDER
        rest = _less_multiple(x, rounded - _ROUNDER, math.log(2))
        power_of_two = ((rounded.recast() + 127) << _MANTISSA_BITS).recast()
        return (
            1.0 + rest * polynomial(rest, lambda r: np.expm1(r) / r, -0.35, 0.36, 4)
        ) * power_of_two

    @staticmethod
    def log(x: Lanes) -> Any:
        """For positive x. An overflowed argument gives NaN, not a wrong number."""
        bits = x.recast() - _ROOT_HALF_BITS
        rest = ((bits & (2**_MANTISSA_BITS - 1)) + _ROOT_HALF_BITS).recast() - 1.0
        whole = (bits >> _MANTISSA_BITS).to_float() * math.log(2) + (x - x)
        return rest * polynomial(rest, lambda r: np.log1p(r) / r, -0.293, 0.415, 7) + whole

    @classmethod
    def sin(cls, x: Lanes, turned: float = 0.0) -> Any:
        """sin(x + turned × π)."""
        half_turns = x * (1 / math.pi)
        rounded = (half_turns + turned if turned else half_turns) + _ROUNDER
        times = rounded - _ROUNDER
        rest = _less_multiple(x, times - turned if turned else times, math.pi)
        # Far out, float32 cannot tell turns apart; the clip keeps the result bounded.
        rest = (clip(cls, rest, -1.6, 1.6).recast() ^ (rounded.recast() << 31)).recast()
        square = rest * rest
        series = polynomial(square, lambda s: (np.sinc(np.sqrt(s) / np.pi) - 1) / s, 0, 2.56, 3)
        return rest + rest * square * series

    @classmethod
    def cos(cls, x: Lanes) -> Any:
        return cls.sin(x, turned=0.5)

    @classmethod
    def tan(cls, x: Lanes) -> Any:
        cosine = cls.cos(x)
        return cls.sin(x) / cls.where(cls.abs(cosine) < 1e-30, 1e-30, cosine)
