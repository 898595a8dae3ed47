"""Shorter formulas with the same values."""

import math
import sys
from dataclasses import dataclass, field, replace
from functools import reduce

from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    Leaf,
    fold,
    nodes_of,
    size_of,
    with_leaves,
)
from evomed_plugins.expressions.functions import Function, add, mul
from evomed_plugins.expressions.sums import add_up, factors_of

# Collecting terms chains them, and a longer formula could nest deeper than a model file may.
MAX_COLLECTED = 250


def fold_constants(expression: Expression) -> Expression:
    """Work out what depends on no input, and drop the branches that are never taken."""

    def apply(function: Function, *arguments: Expression) -> Expression:
        values = [argument.value for argument in arguments if isinstance(argument, Constant)]
        if len(values) == len(arguments) and math.isfinite(value := function(*values)):
            return Constant(bool(value) if function.gives is bool else float(value))
        match _built_in(function), arguments:
            case "if", (Constant(condition), then, otherwise):
                return then if condition else otherwise
            case ("if", (_, a, b)) | ("and" | "or" | "mean" | "min" | "max", (a, b)) if a == b:
                return a
            case "lt" | "gt" | "xor" | "eq", (a, b) if a == b:
                return Constant(function.name == "eq")
            case "and" | "or", (Constant(known), other) | (other, Constant(known)):
                return Constant(known) if known == (function.name == "or") else other
        return Apply(function, arguments)

    return fold(expression, lambda leaf: leaf, apply)


def round_numbers(expression: Expression, digits: int) -> Expression:
    """Round weights and constants to so many significant digits."""

    def rounded(leaf: Leaf) -> Leaf:
        if not isinstance(leaf, Constant):
            return replace(leaf, weight=float(f"{leaf.weight:.{digits}g}"))
        return leaf if isinstance(leaf.value, bool) else Constant(float(f"{leaf.value:.{digits}g}"))

    return with_leaves(expression, rounded)


def simplify(expression: Expression) -> Expression:
    """Fold constants, collect like terms and merge factors. The result never has more nodes.

    Values stay the same but for rounding. So x/x stays, as it is 0 where x is. Formulas of
    more than 250 nodes only have their constants folded.
    """
    folded = fold_constants(expression)
    if size_of(folded) > MAX_COLLECTED:
        return folded
    collected = fold(folded, Sum.of, combine).written()
    numbers = (getattr(n, "value", getattr(n, "weight", 0)) for n in nodes_of(collected))
    fine = all(map(math.isfinite, numbers)) and size_of(collected) <= size_of(folded)
    return collected if fine else folded


@dataclass(frozen=True)
class Sum:
    """A constant plus terms, each with its coefficient."""

    constant: float = 0.0
    terms: dict[Expression, float] = field(default_factory=dict)

    @classmethod
    def of(cls, node: Expression) -> "Sum":
        if isinstance(node, Constant):
            return cls(node.value)
        if isinstance(node, Input):
            return cls(0.0, {replace(node, weight=1.0): node.weight} if node.weight else {})
        return cls(0.0, {node: 1.0})

    def plus(self, other: "Sum", sign: float = 1.0) -> "Sum":
        terms = self.terms | {t: self.terms.get(t, 0) + sign * c for t, c in other.terms.items()}
        return Sum(self.constant + sign * other.constant, {t: c for t, c in terms.items() if c})

    def times(self, factor: float) -> "Sum":
        spread = Sum().plus(self, factor)
        whole = Sum().plus(Sum.of(self.written()), factor)
        return spread if size_of(spread.written()) <= size_of(whole.written()) else whole

    def split(self) -> tuple[float, Expression]:
        """A number and an expression whose product this is."""
        if len(self.terms) == 1 and not self.constant:
            ((term, coefficient),) = self.terms.items()
            return coefficient, term
        return 1.0, self.written()

    def written(self) -> Expression:
        if not self.terms:
            return Constant(self.constant)
        whole = self._without_offsets() if self.constant else self
        signed: list[tuple[Expression, float]] = sorted(whole.terms.items(), key=lambda t: t[1] < 0)
        if whole.constant or not signed:
            # Leading with the constant spares a first negative term its factor of −1.
            signed.insert(
                len(signed) * any(c > 0 for _, c in signed), (Constant(1.0), whole.constant)
            )
        return add_up(((c, term) for term, c in signed), distribute=True)

    def _without_offsets(self) -> "Sum":
        total = Sum(self.constant)
        for term, coefficient in self.terms.items():
            if isinstance(term, Input):
                total = total.plus(Sum(-term.offset, {Input(term.index): 1.0}), coefficient)
            else:
                total = total.plus(Sum.of(term), coefficient)
        return total


def _built_in(function: Function) -> str | None:
    return function.name if function.meaning else None


def combine(function: Function, *sums: Sum) -> Sum:
    match _built_in(function), sums:
        case "add" | "sub", (a, b):
            return a.plus(b, 1.0 if function is add else -1.0)
        case "neg", (a,):
            return a.times(-1.0)
        case "mean", (a, b):
            return a.plus(b).times(0.5)
        case "mul", (a, b) if not (a.terms and b.terms):
            return a.times(b.constant) if a.terms else b.times(a.constant)
        case "mul", (a, b):
            (first, left), (second, right) = a.split(), b.split()
            # In one order, so that x*y and y*x are like terms.
            factors = sorted(factors_of(left) + factors_of(right), key=place)
            product = reduce(lambda so_far, factor: Apply(mul, (so_far, factor)), factors)
            return Sum().plus(Sum.of(product), first * second)
        case "div", (a, b) if not b.terms or a == Sum():
            return a.times(float(function(1.0, b.constant)))
        case "div", (a, b):
            # The divisor keeps its factor, on which its protection depends.
            factor, numerator = a.split()
            return Sum().plus(Sum.of(Apply(function, (numerator, b.written()))), factor)
    return Sum.of(fold_constants(Apply(function, tuple(each.written() for each in sums))))


def place(factor: Expression) -> tuple[int, str]:
    """Inputs come first, as their weight can take the product's coefficient."""
    if isinstance(factor, Apply):
        return sys.maxsize, factor.function.name
    return getattr(factor, "index", -1), ""
