"""A kernel's values for all pairs of rows, in blocks that stay in the processor's cache.

Within a block a scalar has the shape (rows, columns) and a vector (coordinates, rows, columns).
What reads only x has one column, and what reads only y one row.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.expressions.expression import Expression, Input, Leaf, fold
from evomed_plugins.expressions.functions import (
    BUILT_IN,
    Function,
    add,
    mul,
    pow_,
    square,
    sub,
)
from evomed_plugins.fitness.svm.pairwise import PRODUCT, add_up, add_up_quickly, mirror
from evomed_plugins.representations.kernels.primitives import VectorFunction, vector_of

NEITHER, READS_X, READS_Y, READS_BOTH = range(4)
BLOCK_CELLS, BLOCK_COLUMNS = 1 << 14, 256
# Vectors that depend on both rows make a block as much larger as they are long.
VECTOR_BLOCK_CELLS = 1 << 15
# The covariance is moved this far towards a multiple of the identity.
SHRINKAGE = 0.1
# The covariances of a column that sets fewer rows apart would give those rows away in a model.
MIN_ROWS_APART = 5
# How many additions take as long as a function, and how many compiled products as an addition.
_WORK = {"sqrt": 2, "div": 3, "exp": 4, "log": 4, "pow": 8, "sin": 16, "cos": 16, "tan": 16}
WHITENING_SPEED = 4
# Functions that ignore the sign of their first argument, and those that pass all signs on.
_EVEN = [BUILT_IN[name] for name in ("abs", "cos", "log", "pow", "sqrt", "square")]
_ODD = [BUILT_IN[name] for name in ("mul", "neg", "sin", "tan")]


class _Step(NamedTuple):
    """One node of a kernel as it is computed.

    Attributes
    ----------
    what : a function of formulas, "whiten", "x", "y", or one of these, which have a `value`:
        "sum" (see `add_up`) and "root", with their p; "number"; "vector", with a seed or None
        for zeros; "known", with an array that has been worked out already
    reads : which of the two rows it depends on
    """

    what: Any
    arguments: tuple["_Step", ...] = ()
    value: Any = None
    reads: int = NEITHER


_ZERO = _Step("vector")


def whitening_of(X: Array) -> Array:
    """The matrix that turns Mahalanobis distances among these rows into Euclidean ones."""
    covariance = np.atleast_2d(np.cov(X, rowvar=False))
    is_shared = (np.median(X, axis=0) != X).sum(axis=0) >= MIN_ROWS_APART
    covariance *= np.outer(is_shared, is_shared) | np.eye(len(covariance), dtype=bool)
    variances, axes = np.linalg.eigh(covariance)
    shrunk = (1 - SHRINKAGE) * variances + SHRINKAGE * (variances.mean() or 1.0)
    return np.asarray((axes / np.sqrt(shrunk)) @ axes.T)


def gram(
    kernel: Expression, A: Array, B: Array | None = None, whitening: Array | None = None
) -> Array:
    """The kernel for each row of A, as x, with each row of B, as y. By default B is A."""
    step = fold(kernel, _leaf, _lower)
    x, y = A.T[:, :, None], (A if B is None else B).T[:, None, :]
    # A search's costs come from matrices of A alone, and must not depend on a BLAS's threads.
    pairs = _Pairs(x, y, whitening, add_up if B is None else add_up_quickly)
    out = np.empty((x.shape[1], y.shape[2]))
    with np.errstate(all="ignore"):
        if out.size * len(x) <= VECTOR_BLOCK_CELLS:
            out[:] = pairs.compute(step)
            return out
        is_symmetric = B is None and _form(step, "xy") == _form(step, "yx")
        cells = VECTOR_BLOCK_CELLS // len(x) if _wide_work(step, len(x)) else BLOCK_CELLS
        step = pairs.with_known(step)
        width = min(max(cells, 16), BLOCK_COLUMNS, out.shape[1])
        height = max(1, cells // width)
        for top in range(0, len(out), height):
            for left in range(top if is_symmetric else 0, out.shape[1], width):
                block = slice(top, top + height), slice(left, left + width)
                out[block] = pairs.compute(step, block)
    if is_symmetric:
        mirror(out)
    return out


def wide_work(kernel: Expression, features: int) -> int:
    """The work for one pair of rows, in additions, on vectors that depend on both.

    Any other part of a kernel takes less time than its SVM does.
    """
    return _wide_work(fold(kernel, _leaf, _lower), features)


def _step(what: Any, *arguments: _Step, value: Any = None) -> _Step:
    reads = NEITHER
    for argument in arguments:
        reads |= argument.reads
    return _Step(what, arguments, value, reads)


def _leaf(node: Leaf) -> _Step:
    if isinstance(node, Input):
        return _Step("xy"[node.index], reads=(READS_X, READS_Y)[node.index])
    return _Step("number", value=node.value)


def _lower(function: Function, *arguments: _Step) -> _Step:
    """Express each norm and distance as one sum, so that x − y is never stored."""
    first = arguments[0]
    if function is pow_ and arguments[1] == _Step("number", value=2.0):
        is_square_root = first.what == "root" and first.value == 2
        return first.arguments[0] if is_square_root else _step(square, first)
    if not isinstance(function, VectorFunction):
        return _step(function, *arguments)
    if function.name == "random_vector":
        return _Step("vector", value=first.value)
    if function.name == "dot":
        return _step("sum", *arguments, value=PRODUCT)
    p, ends = 2.0, arguments
    if function.name in ("p_norm", "p_distance"):
        p, ends = arguments[-1].value, arguments[:-1]
    if function.name == "mahalanobis":
        ends = tuple(_step("whiten", end) for end in ends)
    if len(ends) == 1:
        ends = first.arguments if first.what is sub else (first, _ZERO)
    return _step("root", _step("sum", *ends, value=p), value=p)


def _form(step: _Step, names: str) -> tuple[int, str]:
    """A sign and a text, equal for steps that differ only in the order of arguments.

    `names` spell x and y. A kernel whose form is the same with them swapped is symmetric.
    """
    what = step.what
    if what in ("x", "y"):
        return 1, names[what == "y"]
    sign, forms = 1, [_form(argument, names) for argument in step.arguments]
    if what is sub and forms[0] > forms[1]:
        sign, forms = -1, forms[::-1]
    elif what in _EVEN or (what == "sum" and step.arguments[1] == _ZERO):
        forms[0] = 1, forms[0][1]
    elif what in _ODD or (what == "sum" and step.value == PRODUCT):
        sign, forms = math.prod(each for each, _ in forms), [(1, text) for _, text in forms]
    texts = [f"{each:+}{text}" for each, text in forms]
    listed = ", ".join(sorted(texts) if what in (add, mul, "sum") else texts)
    return sign, f"{id(what)} {step.value}({listed})"


def _wide_work(step: _Step, features: int) -> int:
    if step.reads != READS_BOTH:
        return 0
    own = features * _WORK.get(getattr(step.what, "name", step.what), 1) * _gives_vector(step)
    if step.what == "whiten":
        own = features * features // WHITENING_SPEED
    return own + sum(_wide_work(argument, features) for argument in step.arguments)


def _gives_vector(step: _Step) -> bool:
    if step.what in ("x", "y", "vector", "sum"):
        return bool(step.what != "sum")
    return any(map(_gives_vector, step.arguments))


class _Pairs(NamedTuple):
    """The rows that a kernel is computed on, and how sums over their coordinates are taken."""

    x: Array
    y: Array
    whitening: Array | None
    add_up: Callable[[Array, Array, float], Array]

    def with_known(self, step: _Step) -> _Step:
        """Work out, once a row, each branch that does not read both rows."""
        if step.reads != READS_BOTH:
            return _Step("known", value=self.compute(step), reads=step.reads)
        return step._replace(arguments=tuple(map(self.with_known, step.arguments)))

    def compute(self, step: _Step, block: Any = None) -> Any:
        what, value, length = step.what, step.value, len(self.x)
        given = [self.compute(each, block) for each in step.arguments]
        match what:
            case Function():
                return np.asarray(what.meaning(np, *given) if what.meaning else what(*given))
            case "sum":
                return self.add_up(given[0], given[1], value)
            case "root":
                return np.sqrt(given[0]) if value == 2 else given[0] ** (1 / value)
            case "known" if step.reads == NEITHER:
                return value
            case "known":
                return value[..., block[0], :] if step.reads == READS_X else value[..., block[1]]
            case "number":
                return np.float64(value)
            case "vector":
                vector = np.zeros(length) if value is None else vector_of(value, length)
                return vector[:, None, None]
            case "whiten":
                if self.whitening is None:
                    raise ValueError("a Mahalanobis distance needs a whitening matrix")
                flat = given[0].reshape(length, 1, -1)
                whitened = self.add_up(self.whitening[:, :, None], flat, PRODUCT)
                return whitened.reshape(given[0].shape)
        return self.x if what == "x" else self.y
