"""Formulas as a person would write them, by the ordinary rules of algebra.

These rules ignore the functions' protection, so a caller must check the result on its rows.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

from evomed.batch import Array
from evomed_plugins.expressions import functions as f
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    compute,
    fold,
    size_of,
)
from evomed_plugins.expressions.simplification import (
    MAX_COLLECTED,
    Sum,
    combine,
    fold_constants,
    place,
)
from evomed_plugins.expressions.sums import add_up, terms_of

# A greater constant stays in an exponent, as its factor would be hard to read.
MAX_FACTOR_EXPONENT = 10
ONE = Constant(1.0)

# Factors with their whole powers.
Powers = Counter[Expression]


def as_equation(expression: Expression, X: Array, functions: Collection[f.Function]) -> Expression:
    """One number for each product, with like factors cancelled and needless signs removed.

    The rows tell which parts keep their sign. Squares, sines and cosines are brought in only if
    they are among `functions`.
    """
    folded = fold_constants(expression)
    if size_of(folded) > MAX_COLLECTED:
        return folded
    try:
        return _Algebra(X, functions).collected(folded).written()
    except (ArithmeticError, ValueError):
        return folded


def as_fraction(expression: Expression) -> Expression | None:
    """a + b / S as (a * S + b) / S, whose constants may cancel, as in a * x / (x + k)."""
    match sorted(terms_of(expression), key=lambda signed: isinstance(signed[1], Apply)):
        case [(a_sign, Constant(a)), (b_sign, Apply(f.div, (Constant(b), divisor)))]:
            above = add_up([(a_sign * a, divisor), (b_sign * b, ONE)])
            return Apply(f.div, (above, divisor))
    return None


@dataclass(frozen=True)
class _Algebra:
    X: Array
    functions: Collection[f.Function]

    def collected(self, expression: Expression) -> Sum:
        return fold(expression, Sum.of, self._combine)

    def _combine(self, function: f.Function, *sums: Sum) -> Sum:
        if not any(each.terms for each in sums):
            return combine(function, *sums)
        match function:
            case f.mul | f.div | f.square:
                exponents = {f.mul: (1, 1), f.div: (1, -1), f.square: (2,)}[function]
                return self._product(*zip(sums, exponents, strict=True))
            case f.exp if 0 < abs(shift := sums[0].constant) < MAX_FACTOR_EXPONENT:
                return self._combine(function, Sum(0.0, sums[0].terms)).times(math.exp(shift))
            case f.exp | f.log | f.sqrt:
                return self._undone(function, sums[0])
            case f.sin | f.cos:
                return self._wave(function, sums[0])
        return combine(function, *sums)

    def _sign(self, total: Sum) -> int:
        """0 if it has both signs."""
        values = compute(total.written(), self.X)
        return int(values.max() > 0) - int(values.min() < 0)

    def _factorised(self, total: Sum) -> tuple[float, Powers]:
        if not total.terms:
            return total.constant, Counter()
        if len(total.terms) == 1 and not total.constant:
            ((term, coefficient),) = total.terms.items()
            if getattr(term, "function", None) not in (f.add, f.sub):
                return coefficient, _powers(term)
            return self._factorised(Sum().plus(self.collected(term), coefficient))
        # The commonest coefficient becomes 1. Among equals: x + 3, but 3 * exp(x) + 1.
        inputs = [c for term, c in total.terms.items() if isinstance(term, Input)]
        inputs.sort(key=abs, reverse=True)
        sizes = Counter(map(abs, filter(None, [*inputs, total.constant])))
        sizes.update(abs(c) for term, c in total.terms.items() if not isinstance(term, Input))
        sign = self._sign(total) or math.copysign(1, next(iter(total.terms.values())))
        factor = sign * sizes.most_common(1)[0][0]
        return factor, Counter({_over(total, factor).written(): 1})

    def _product(self, *parts: tuple[Sum, int]) -> Sum:
        coefficient, exponent = 1.0, Sum()
        powers: Powers = Counter()
        for total, power in parts:
            factor, factors = self._factorised(total)
            coefficient *= factor**power
            powers.update({each: power * count for each, count in factors.items()})
        for each, power in list(powers.items()):
            match each:
                case Apply(f.exp, (argument,)):
                    exponent, powers[each] = exponent.plus(self.collected(argument), power), 0
                case Apply(f.sqrt, (argument,)) if abs(power) > 1:
                    if self._sign(inner := self.collected(argument)) > 0:
                        powers[each] -= 2 * (whole := int(power / 2))
                        factor, factors = self._factorised(inner)
                        coefficient *= factor**whole
                        powers.update({part: whole * count for part, count in factors.items()})
        if exponent.terms:
            powers[Apply(f.exp, (exponent.written(),))] = 1
        else:
            coefficient *= math.exp(exponent.constant)
        written = self._multiplied(powers)
        if getattr(written, "function", None) in (f.add, f.sub):
            # A factor stays outside only if it is that of every term.
            total = self.collected(written)
            if any(abs(each) != 1 for each in total.terms.values()):
                return Sum().plus(total, coefficient)
            return total.times(coefficient)
        return Sum().plus(Sum.of(written), coefficient)

    def _multiplied(self, powers: Powers) -> Expression:
        if f.square in self.functions and any(abs(power) > 1 for power in powers.values()):
            side = 1 if max(powers.values()) > 1 else -1
            halves = Counter({each: side * int(power / 2) for each, power in powers.items()})
            powers = Counter({each: int(math.fmod(power, 2)) for each, power in powers.items()})
            powers[Apply(f.square, (self._multiplied(halves),))] = side
        above, below = (
            reduce(lambda a, b: Apply(f.mul, (a, b)), sorted(side.elements(), key=place) or [ONE])
            for side in (+powers, -powers)
        )
        return above if below == ONE else Apply(f.div, (above, below))

    def _undone(self, function: f.Function, total: Sum) -> Sum:
        """exp, log or sqrt: gone if the argument undoes it, and else without its factor."""
        if function is not f.exp and self._sign(total) < 0:
            total = _over(total, -1.0)
        coefficient, term = total.split()
        match function, term:
            case f.log, Apply(f.exp, (inner,)):
                return self.collected(inner).plus(Sum(math.log(coefficient)))
            case (f.exp, Apply(f.log, (inner,))) | (f.sqrt, Apply(f.square, (inner,))):
                plain = self.collected(inner)
                if (sign := self._sign(plain)) and (function is f.sqrt or coefficient == 1):
                    return plain.times(sign * math.sqrt(coefficient))
        if function is f.exp or coefficient < 0:
            return combine(function, total)
        bare = Sum.of(Apply(function, (term,)))
        if function is f.log:
            return bare.plus(Sum(math.log(coefficient)))
        return bare.times(math.sqrt(coefficient))

    def _wave(self, function: f.Function, total: Sum) -> Sum:
        """With a positive first term, and the smallest phase."""
        turn, sign = int(function is f.cos), 1.0
        if next(iter(total.terms.values())) < 0:
            total, sign = _over(total, -1.0), 1.0 if turn else -1.0
        step = 1 if f.sin in self.functions and f.cos in self.functions else 2
        quarters = step * round(total.constant / (step * math.pi / 2))
        angle = Sum(total.constant - quarters * math.pi / 2, total.terms)
        halves, odd = divmod(turn + quarters, 2)
        return combine(f.cos if odd else f.sin, angle).times(-sign if halves % 2 else sign)


def _over(total: Sum, divisor: float) -> Sum:
    """Divided, since x × (1 ÷ x) need not be exactly 1."""
    return Sum(total.constant / divisor, {term: c / divisor for term, c in total.terms.items()})


def _powers(term: Expression) -> Powers:
    powers: Powers = Counter()
    match term:
        case Apply(f.mul | f.div, (left, right)):
            powers.update(_powers(left))
            (powers.update if term.function is f.mul else powers.subtract)(_powers(right))
        case Apply(f.square, (base,)):
            powers.update({each: 2 * power for each, power in _powers(base).items()})
        case _ if term != ONE:
            powers[term] = 1
    return powers
