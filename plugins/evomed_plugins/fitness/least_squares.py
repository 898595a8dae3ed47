"""Rows of data laid out for fitting trees' numbers, and the call that fits them."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine import jacobian
from evomed_plugins.engine.columns import STRIDE
from evomed_plugins.engine.foreign import raise_errors
from evomed_plugins.engine.jacobian import Tape
from evomed_plugins.engine.lanes import WIDTH
from evomed_plugins.engine.least_squares import LINE, LOGISTIC, SCALED, Problem, fit_trees
from evomed_plugins.engine.threads import in_threads
from evomed_plugins.expressions.expression import Constant, Input
from evomed_plugins.expressions.functions import BUILT_IN
from evomed_plugins.fitness.rows import aligned, operations_of
from evomed_plugins.representations.formulas.conversion import meanings
from evomed_plugins.representations.trees.plugin import Trees

FIRST_ROWS, MAX_ROWS = 64, 10_000
# A strict fit allows no pole this much further from the middle than the outermost rows.
BEYOND = 0.1
SECONDS_PER_ROW = 1e-8
# Columns whose length is a power of two would compete for the same lines of the cache.
GAP = 16

_SYMBOLS: WeakKeyDictionary[Trees, Array] = WeakKeyDictionary()


def _symbols(trees: Trees) -> Array:
    if trees not in _SYMBOLS:
        table, operations = np.zeros(len(trees.symbols), jacobian.SYMBOL), operations_of(trees)[0]
        for name in "arity", "tunable":
            table[name] = trees.grammar.symbols[name]
        table["fixed"], table["operation"], table["protects"] = (
            operations["fixed"],
            jacobian.LEAF,
            -1,
        )
        for symbol, meaning, address in zip(
            table, meanings(trees), operations["address"], strict=True
        ):
            if isinstance(meaning, Constant):
                symbol["source"] = jacobian.ONES
            elif isinstance(meaning, Input):
                symbol["source"] = jacobian.FIRST_INPUT + meaning.index
            elif meaning.meaning:
                symbol["operation"] = list(BUILT_IN).index(meaning.name)
                symbol["protects"] = -1 if meaning.protects is None else meaning.protects
            else:
                symbol["operation"], symbol["source"] = jacobian.FOREIGN, address
        _SYMBOLS[trees] = table
    return _SYMBOLS[trees]


class LeastSquares:
    """Inputs, targets and weights as float32 columns, with a loss of `engine.least_squares`."""

    def __init__(
        self, X: Array, y: Array, weights: Array, loss: int, bounds: tuple[float, float] = (0, 0)
    ) -> None:
        self.loss, self.bounds, self.unit = loss, bounds, 1.0
        kept, weights = rows_to_fit(X, weights)
        self.has_every_row = len(kept) == len(y)
        self.given = X, y, weights = X[kept], y[kept], weights
        # A third value may stand for a missing one.
        two_valued = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0) < 3
        self.two_valued = np.append([False] * jacobian.FIRST_INPUT, two_valued)
        probes = _probes(X, two_valued)
        self.count, self.with_probes = _padded(len(y)), _padded(len(y)) + _padded(len(probes))
        # Copies of the last row, with no weight, cannot overflow where no real row does.
        rows = np.minimum(np.arange(self.with_probes + GAP), len(y) - 1)
        roots = np.pad(np.sqrt(weights / weights.sum()), (0, len(rows) - len(y)))
        targets = y[rows]
        if loss == LOGISTIC:
            targets = targets == bounds[1]
        elif loss == SCALED:
            targets = roots * (targets - np.average(y, weights=weights))
            self.unit = float(targets @ targets) or 1.0
            targets /= np.sqrt(self.unit)
        self.data = aligned(jacobian.FIRST_INPUT + X.shape[1], len(rows))
        self.data[: jacobian.FIRST_INPUT] = roots, targets, np.ones(len(rows))
        self.data[jacobian.FIRST_INPUT :] = X[rows].T
        self.data[jacobian.FIRST_INPUT :, self.count : self.count + len(probes)] = probes.T

    def fit(self, trees: Trees, genes: Array, iterations: int, strict: bool, n_jobs: int) -> Array:
        """Fit the numbers of `genes` in place, and return each tree's loss."""
        symbols, losses = _symbols(trees), np.empty(len(genes))
        nodes, length = int(trees.sizes(genes).max(initial=1)), self.data.shape[1]
        rows = self.with_probes if strict else self.count
        # The normal equations are formed three columns at a time.
        side, (low, high) = LINE + nodes + 3, map(float, self.bounds)

        def work(share: slice) -> None:
            columns = aligned(2 * nodes + side, length)
            values, adjoints, slopes = columns[:nodes], columns[nodes:-side], columns[-side:]
            blocks = aligned(symbols["arity"].max() + 2, WIDTH)
            free = np.empty(nodes, bool)
            tape = Tape(
                symbols,
                self.data,
                self.two_valued,
                rows,
                self.count,
                values,
                adjoints,
                free,
                blocks,
            )
            normal, reduced = np.empty((2, side, side))
            scratch = slopes, normal, reduced, np.empty((2, side)), np.empty((2, nodes), int)
            problem = Problem(self.loss, low, high, int(iterations), bool(strict), *scratch)
            fit_trees(genes[share], tape, problem, losses[share])

        in_threads(work, len(genes), n_jobs, self.count * iterations * SECONDS_PER_ROW)
        raise_errors(operations_of(trees)[1])
        return losses * self.unit

    @cached_property
    def first(self) -> "LeastSquares":
        """The same on a few rows."""
        X, y, weights = self.given
        rows = np.random.default_rng(0).permutation(len(y))[:FIRST_ROWS]
        drawn = LeastSquares(X[rows], y[rows], weights[rows], self.loss, self.bounds)
        drawn.two_valued, drawn.with_probes = self.two_valued, drawn.count
        return drawn


def rows_to_fit(X: Array, weights: Array) -> tuple[Array, Array]:
    """All rows or, of a long table, a sample with each column's extremes and its zeros; and the
    weights with which they stand for all.
    """
    if len(X) <= 1.1 * MAX_ROWS + 3 * X.shape[1]:
        return np.arange(len(X)), weights
    chances = np.minimum(MAX_ROWS * weights / weights.sum(), 1)
    chances[np.ravel([(each.argmin(), each.argmax(), np.abs(each).argmin()) for each in X.T])] = 1
    rows = np.flatnonzero(np.random.default_rng(0).random(len(X)) < chances)
    return rows, weights[rows] / chances[rows]


def _padded(count: int) -> int:
    return -(-count // STRIDE) * STRIDE


def _probes(X: Array, two_valued: Array) -> Array:
    """The outermost rows, moved a little further out, where the next patient may lie.

    A column of one sign keeps it.
    """
    middle, low, high = np.median(X, axis=0), X.min(axis=0), X.max(axis=0)
    distances = np.square((X - middle) / np.where(high > low, high - low, 1)).sum(axis=1)
    ends = np.union1d(X.argmin(axis=0), X.argmax(axis=0))
    distances[ends] = np.inf
    outermost = X[np.argsort(-distances, kind="stable")[: _padded(len(ends) + 1)]]
    moved = outermost + BEYOND * (outermost - middle) * ~two_valued
    floor, ceiling = np.where(low < 0, -np.inf, low / 2), np.where(high > 0, np.inf, high / 2)
    return np.asarray(moved.clip(floor, ceiling))
