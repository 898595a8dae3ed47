"""Sums and products: taking them apart, and putting them together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    compute,
    size_of,
)
from evomed_plugins.expressions.functions import add, div, if_, mul, sub


def terms_of(expression: Expression) -> list[tuple[int, Expression]]:
    """The terms of a sum, each with its sign."""
    if not (isinstance(expression, Apply) and expression.function in (add, sub)):
        return [(1, expression)]
    left, right = map(terms_of, expression.arguments)
    return left + [(-sign if expression.function is sub else sign, term) for sign, term in right]


def factors_of(term: Expression) -> list[Expression]:
    if isinstance(term, Apply) and term.function is mul:
        return [factor for argument in term.arguments for factor in factors_of(argument)]
    return [term]


def scaled(term: Expression, factor: float, distribute: bool = False) -> Expression:
    """The term times a factor, which joins a number that is there already if it can.

    With `distribute` it is multiplied into a sum, unless that takes more nodes.
    """
    match term:
        case _ if factor == 1:
            return term
        case Constant(value):
            return Constant(value * factor)
        case Input():
            return replace(term, weight=term.weight * factor)
        case Apply(function, (first, second)) if function in (mul, div):
            return Apply(function, (scaled(first, factor, distribute), second))
        case Apply(function, (condition, then, Constant(0.0) as zero)) if function is if_:
            return Apply(if_, (condition, scaled(then, factor, distribute), zero))
        case Apply(function, arguments) if distribute and function in (add, sub):
            spread = Apply(function, tuple(scaled(each, factor, True) for each in arguments))
            if size_of(spread) <= size_of(term) + 2:
                return spread
    return Apply(mul, (Constant(factor), term))


def add_up(terms: Iterable[tuple[float, Expression]], distribute: bool = False) -> Expression:
    """The sum of coefficients times terms. After the first, a negative one is subtracted."""
    (coefficient, term), *others = terms
    total = scaled(term, coefficient, distribute)
    for coefficient, term in others:
        summand = scaled(term, abs(coefficient), distribute)
        total = Apply(sub if coefficient < 0 else add, (total, summand))
    return total


def values_of(terms: Sequence[Expression], X: Array) -> Array:
    """Of shape (rows, terms)."""
    values = np.empty((len(X), len(terms)), order="F")
    for number, term in enumerate(terms):
        values[:, number] = compute(term, X)
    return values
