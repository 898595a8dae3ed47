"""A formula outside the search: a small immutable tree, evaluated in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.functions import Function, add, mul

T = TypeVar("T")


@dataclass(frozen=True)
class Constant:
    value: float | bool


@dataclass(frozen=True)
class Input:
    """weight × (the input − offset)."""

    index: int
    weight: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Apply:
    function: Function
    arguments: tuple["Expression", ...]


Leaf: TypeAlias = Constant | Input
Expression: TypeAlias = Constant | Input | Apply


def fold(expression: Expression, leaf: Callable[[Leaf], T], apply: Callable[..., T]) -> T:
    """Combine from the leaves up. `apply` gets the function, then its arguments' results."""
    if isinstance(expression, Apply):
        return apply(expression.function, *(fold(a, leaf, apply) for a in expression.arguments))
    return leaf(expression)


def with_leaves(expression: Expression, change: Callable[[Leaf], Expression]) -> Expression:
    return fold(expression, change, lambda function, *arguments: Apply(function, arguments))


def renumbered(expression: Expression, new_index: Callable[[int], int]) -> Expression:
    def change(leaf: Leaf) -> Leaf:
        return replace(leaf, index=new_index(leaf.index)) if isinstance(leaf, Input) else leaf

    return with_leaves(expression, change)


def on_line(expression: Expression, slope: float, intercept: float) -> Expression:
    return Apply(add, (Apply(mul, (Constant(slope), expression)), Constant(intercept)))


def nodes_of(expression: Expression) -> Iterator[Expression]:
    """The nodes in prefix order."""
    yield expression
    for argument in expression.arguments if isinstance(expression, Apply) else ():
        yield from nodes_of(argument)


def size_of(*expressions: Expression) -> int:
    pending = list(expressions)
    for node in pending:
        pending += getattr(node, "arguments", ())
    return len(pending)


def functions_of(*expressions: Expression) -> list[Function]:
    nodes = (node for expression in expressions for node in nodes_of(expression))
    return list(dict.fromkeys(node.function for node in nodes if isinstance(node, Apply)))


def inputs_of(*expressions: Expression) -> list[int]:
    nodes = (node for expression in expressions for node in nodes_of(expression))
    return sorted({node.index for node in nodes if isinstance(node, Input)})


def compute(expression: Expression, X: Array) -> Array:
    """The formula's value for each row of X, with the true functions."""
    X = np.asarray(X)

    def leaf(node: Leaf) -> Any:
        if isinstance(node, Constant):
            return node.value
        return node.weight * (X[:, node.index].astype(np.float64, copy=False) - node.offset)

    with np.errstate(all="ignore"):
        values = fold(expression, leaf, lambda function, *arguments: function(*arguments))
    return np.array(np.broadcast_to(values, len(X)), dtype=np.float64)
