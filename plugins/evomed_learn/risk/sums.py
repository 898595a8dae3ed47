"""A score as a sum of terms: adding it up, and taking it apart."""

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    compute,
)
from evomed_plugins.expressions.functions import add, div, if_, mul, sub


def values_of(terms: list[Expression], X: Array) -> Array:
    """Of shape (rows, terms)."""
    values = np.empty((len(X), len(terms)), order="F")
    for number, term in enumerate(terms):
        values[:, number] = compute(term, X)
    return values


def times(term: Expression, coefficient: float) -> Expression:
    """The term with its coefficient, which stands first."""
    match term:
        case Constant(value):
            return Constant(value * coefficient)
        case Input(index, weight, offset):
            return Input(index, weight * coefficient, offset)
        case Apply(function, (condition, then, otherwise)) if function is if_:
            return Apply(if_, (condition, times(then, coefficient), otherwise))
        case Apply(function, (first, second)) if function in (mul, div):
            return Apply(function, (times(first, coefficient), second))
    return Apply(mul, (Constant(coefficient), term))


def add_up(intercept: float, terms: list[Expression], coefficients: Array) -> Expression:
    """The intercept, plus or minus each term whose coefficient is not zero."""
    total: Expression = Constant(intercept)
    for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
        if coefficient:
            total = Apply(add if coefficient > 0 else sub, (total, times(term, abs(coefficient))))
    return total


def take_apart(total: Expression) -> tuple[Expression, list[tuple[int, Expression]]]:
    """The intercept of what `add_up` made, and each term with its sign."""
    summands = []
    while isinstance(total, Apply) and total.function in (add, sub):
        summands.append((1 if total.function is add else -1, total.arguments[1]))
        total = total.arguments[0]
    return total, summands[::-1]
