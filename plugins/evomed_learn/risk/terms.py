"""Terms as the user reads them: in their units, with few digits, and added up."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from evomed.batch import Array
from evomed_plugins.representations.formulas.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    compute,
)
from evomed_plugins.representations.formulas.functions import (
    BUILT_IN,
    add,
    and_,
    div,
    if_,
    mul,
    sub,
)
from evomed_plugins.representations.formulas.parsing import is_condition

# The grammar imports numba, which scoring and printing a saved model do without.
if TYPE_CHECKING:
    from evomed_learn.risk.grammar import TermSpace

# How many decimal places a cut may have beyond the first digit of its feature's spread.
FINEST_CUT = 4


def values_of(terms: list[Expression], X: Array) -> Array:
    """Of shape (rows, terms)."""
    values = np.empty((len(X), len(terms)), order="F")
    for number, term in enumerate(terms):
        values[:, number] = compute(term, X)
    return values


def to_term(space: TermSpace, genes: Array) -> Expression:
    """A tree over the features themselves. Its values differ by a factor and an offset."""
    from evomed_learn.risk.grammar import first_place
    from evomed_plugins import to_expression

    genes = genes.copy()
    for position, centre, scale in space.cuts(genes):
        place = first_place(scale) + FINEST_CUT
        genes["value"][position] = round(float(centre + scale * genes["value"][position]), place)
    parts = _factors(to_expression(space.trees, genes))
    factors = [_factor(space, part, alone=len(parts) == 1) for part in parts]
    conditions = [each for each in factors if is_condition(each)]
    # An input first, as it takes the coefficient without a node of its own.
    numbers = sorted(
        (each for each in factors if not is_condition(each)),
        key=lambda each: (not isinstance(each, Input), getattr(each, "index", 0)),
    )
    product = reduce(lambda a, b: Apply(mul, (a, b)), numbers) if numbers else Constant(1.0)
    if not conditions:
        return product
    return Apply(
        if_, (reduce(lambda a, b: Apply(and_, (a, b)), conditions), product, Constant(0.0))
    )


def _factors(node: Expression) -> list[Expression]:
    if isinstance(node, Apply) and node.function is mul:
        return [factor for argument in node.arguments for factor in _factors(argument)]
    return [node]


def _factor(space: TermSpace, node: Expression, alone: bool) -> Expression:
    from evomed_learn.risk.grammar import Number

    def plain(part: Expression) -> Expression:
        match part:
            case Input(index):
                return Input(space.views[index].feature)
            case Apply(function, (curve, Constant(cut))) if function is sub:
                return _shifted(plain(curve), cut)
            case Apply(function, arguments):
                return Apply(function, tuple(map(plain, arguments)))
        return part

    def scaled(part: Expression) -> Input:
        feature, _, centre, scale = space.views[part.index]  # type: ignore[union-attr]
        return Input(feature, float(f"{1 / scale:.2g}"), centre)

    if isinstance(node, Input):
        return Input(space.views[node.index].feature, 1.0, 0 if alone else scaled(node).offset)
    assert isinstance(node, Apply)
    name = node.function.name if node.function.meaning else None
    match name, node.arguments:
        case "not", (flag,):
            return Apply(sub, (Constant(1.0), plain(flag)))
        case "log", (Input(index),) if not alone:
            # In a product, the level from which a log counts matters.
            view = space.views[index]
            ratio = Apply(div, (Input(view.feature), Constant(float(f"{view.scale:.2g}"))))
            return Apply(node.function, (ratio,))
        case "min" | "max", (Apply(function, arguments), _) if alone and function is sub:
            return plain(Apply(BUILT_IN[str(name)], arguments))
    if all(isinstance(a, Input) and space.views[a.index].kind is Number for a in node.arguments):
        return Apply(node.function, tuple(map(scaled, node.arguments)))
    return plain(node)


def _shifted(curve: Expression, cut: float) -> Expression:
    if isinstance(curve, Input):
        return Input(curve.index, 1.0, cut)
    return Apply(sub if cut >= 0 else add, (curve, Constant(abs(cut))))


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
