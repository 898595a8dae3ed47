"""Shorter kernels that are the same function."""

from collections.abc import Iterator

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.expression import Apply, Constant, Expression, Input
from evomed_plugins.fitness.svm.mercer import KernelRows
from evomed_plugins.representations.kernels.primitives import Vector, VectorFunction


def pruned(kernel: Expression, rows: KernelRows) -> Expression:
    """Drop the nodes that leave the Gram matrix of the rows as it is, up to a positive factor."""
    signature, whole = rows.signature(kernel), _scaled(kernel, rows)
    while True:
        alike = (each for each in _shorter(kernel) if rows.signature(each) == signature)
        same = (each for each in alike if np.allclose(_scaled(each, rows), whole, 0, 1e-9))
        if (found := next(same, None)) is None:
            return kernel
        kernel = found


def _scaled(kernel: Expression, rows: KernelRows) -> Array:
    matrix = rows.gram(kernel)
    with np.errstate(all="ignore"):
        return np.asarray(matrix / np.abs(matrix).max())


def _is_vector(node: Expression) -> bool:
    if not isinstance(node, Apply):
        return isinstance(node, Input)
    if isinstance(node.function, VectorFunction):
        return node.function.gives is Vector
    return any(map(_is_vector, node.arguments))


def _shorter(node: Expression) -> Iterator[Expression]:
    """Each kernel in which one branch has given way to a part of itself."""
    if not isinstance(node, Apply):
        return
    yield from (part for part in _parts(node) if _is_vector(part) == _is_vector(node))
    for position, argument in enumerate(node.arguments):
        for shorter in _shorter(argument):
            before, after = node.arguments[:position], node.arguments[position + 1 :]
            yield Apply(node.function, (*before, shorter, *after))


def _parts(node: Apply) -> Iterator[Expression]:
    """Arguments and theirs, the smallest first. A p or a seed is no part."""
    for argument in node.arguments:
        if isinstance(argument, Apply):
            yield from _parts(argument)
        if not (isinstance(node.function, VectorFunction) and isinstance(argument, Constant)):
            yield argument
