"""Training support vector machines on a precomputed Gram matrix, with scikit-learn's LIBSVM."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.svm import _libsvm

from evomed.batch import Array
from evomed_plugins.fitness.svm.machine import Decisions, Machine

# The default cap on the solver's iterations. Settings that generalise need about one a row.
ITERATIONS_PER_ROW, MIN_ITERATIONS = 20, 5000


class Trained(NamedTuple):
    machine: Machine
    support: Array
    converged: bool
    iterations: int


class Fold(NamedTuple):
    """Some rows, a machine trained on all the others, and what that says of them."""

    rows: Array
    trained: Trained
    decisions: Decisions


def _solve(gram: Array, y: Array, weights: Array, C: float, max_iter: int) -> Trained:
    """The call inside `SVC.fit`, whose checks take three times as long as it does on 240 rows."""
    _libsvm.set_verbosity_wrap(0)
    support, _, counts, coefficients, intercepts, *_, stopped_early, steps = _libsvm.fit(
        gram, y.astype(float), kernel="precomputed", C=C, sample_weight=weights, max_iter=max_iter
    )
    machine = Machine(counts, coefficients, intercepts)
    return Trained(machine, support, not stopped_early, int(steps.max()))


@cache
def _counts_unweighted_rows() -> bool:
    """Whether the solver's row numbers count rows of weight 0. In scikit-learn 1.9 they do not."""
    y, weights = np.array([0, 0, 1]), np.array([0.0, 1.0, 1.0])
    return bool(_solve(np.eye(3), y, weights, 1.0, MIN_ITERATIONS).support.max() == 2)


@dataclass(frozen=True, eq=False)
class Solver:
    """Trains machines for one set of rows, under any Gram matrix.

    Attributes
    ----------
    y : class numbers from 0
    class_weights : one for each class, or None for weights that balance the classes
    max_iter : the cap for each pair of classes; None for one in proportion to their rows
    """

    y: Array
    weights: Array
    class_weights: Array | None
    max_iter: int | None = None

    @property
    def iterations(self) -> int:
        largest_pair = int(np.sort(np.bincount(self.y))[-2:].sum())
        return self.max_iter or max(MIN_ITERATIONS, ITERATIONS_PER_ROW * largest_pair)

    def train(self, gram: Array, C: float, without: Array | None = None) -> Trained:
        """Rows are left out by a weight of 0, which spares a copy of the matrix."""
        weights = self.weights if without is None else np.where(without, 0.0, self.weights)
        totals = np.bincount(self.y, weights)
        by_class = totals.mean() / totals if self.class_weights is None else self.class_weights
        trained = _solve(gram, self.y, weights * by_class[self.y], C, self.iterations)
        if _counts_unweighted_rows():
            return trained
        return trained._replace(support=np.flatnonzero(weights)[trained.support])

    def cross_validate(self, gram: Array, C: float, folds: Array) -> Iterator[Fold]:
        for fold in np.unique(folds):
            held = np.flatnonzero(folds == fold)
            trained = self.train(gram, C, without=folds == fold)
            yield Fold(held, trained, _decide(trained, gram, held))


def _decide(trained: Trained, gram: Array, rows: Array) -> Decisions:
    def values(some: slice) -> Array:
        return gram[rows[some]].take(trained.support, axis=1)

    return trained.machine.decisions(values, len(rows))


def joined(folds: Sequence[Fold]) -> Decisions:
    """The folds' decisions in the order of the rows."""
    order = np.concatenate([fold.rows for fold in folds]).argsort()
    parts = zip(*(fold.decisions for fold in folds), strict=True)
    return Decisions(*(np.concatenate(part)[order] for part in parts))
