"""Dropping the protection of functions whose arguments cannot reach the values that need it.

Features are held to their training ranges, so interval arithmetic bounds every part of a formula.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from evomed_learn.models.formula import Formulas
from evomed_learn.preprocessing.columns import NumberColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import (
    MAX_EXPONENT,
    TINY,
    Apply,
    Constant,
    Expression,
    Function,
    Leaf,
    fold,
)


class Span(NamedTuple):
    """The least and the greatest value."""

    low: float = -np.inf
    high: float = np.inf


def _ordinary(name: str, n_arguments: int, meaning: Callable[..., Any]) -> Function:
    return Function(f"ordinary_{name}", (float,) * n_arguments, float, meaning)


# By protected function: the ordinary one, and for which spans of the arguments the two agree.
_ORDINARY: dict[str, tuple[Function, Callable[..., Any]]] = {
    "div": (_ordinary("div", 2, lambda m, a, b: a / b), lambda a, b: max(b.low, -b.high) >= TINY),
    "sqrt": (_ordinary("sqrt", 1, lambda m, a: m.sqrt(a)), lambda a: a.low >= 0),
    "log": (_ordinary("log", 1, lambda m, a: m.log(a)), lambda a: a.low >= TINY),
    "exp": (_ordinary("exp", 1, lambda m, a: m.exp(a)), lambda a: max(np.abs(a)) <= MAX_EXPONENT),
    "pow": (
        _ordinary("pow", 2, lambda m, a, b: m.exp(b * m.log(a))),
        lambda a, b: a.low >= TINY and np.abs(np.outer(np.log(a), b)).max() <= MAX_EXPONENT,
    ),
}
# These are monotonic on each side of 0 in each argument, as the ordinary ones are.
_MONOTONIC = {"add", "sub", "mul", "mean", "min", "max", "neg", "abs", "square", "sign", "if"}
_MONOTONIC |= {"sqrt", "log", "exp", *(function.name for function, _ in _ORDINARY.values())}


def span_of(feature: Feature) -> Span:
    if isinstance(feature.column, NumberColumn) and feature.kind == "value":
        return _hull([*feature.column.bounds, feature.fill])
    return Span(0.0, 1.0)


def printed_formulas(model: Formulas, schema: Schema) -> list[Expression]:
    spans = {index: span_of(schema.features[index]) for index in model.inputs}
    return [without_needless_protection(each, spans)[0] for each in model.printed]


def without_needless_protection(
    expression: Expression, spans: Mapping[int, Span]
) -> tuple[Expression, Span]:
    """An expression of the same values for inputs within these spans, and its own span."""

    def leaf(node: Leaf) -> tuple[Expression, Span]:
        if isinstance(node, Constant):
            return node, Span(node.value, node.value)
        return node, _hull([node.weight * (end - node.offset) for end in spans[node.index]])

    def apply(function: Function, *given: tuple[Expression, Span]) -> tuple[Expression, Span]:
        arguments, own = zip(*given, strict=True)
        if function.meaning and function.name in _ORDINARY:
            ordinary, agrees = _ORDINARY[function.name]
            function = ordinary if agrees(*own) else function
        if not (function.meaning and function.name in _MONOTONIC):
            return Apply(function, arguments), Span()
        corners = product(*((low, min(max(low, 0), high), high) for low, high in own))
        return Apply(function, arguments), _hull(function(*np.transpose([*corners])).tolist())

    with np.errstate(all="ignore"):
        return fold(expression, leaf, apply)


def _hull(values: list[float]) -> Span:
    return Span() if np.isnan(values).any() else Span(min(values), max(values))
