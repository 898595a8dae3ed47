"""Support vector machines on a precomputed Gram matrix. The solver is scikit-learn's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.svm import _libsvm

from evomed.batch import Array

# The default cap on the solver's iterations. Settings that generalise need about one a row.
ITERATIONS_PER_ROW, FEWEST_ITERATIONS = 20, 5000
CELLS_AT_ONCE = 1 << 21


class Machine(NamedTuple):
    """One SVM for each pair of classes, laid out as in LIBSVM.

    Attributes
    ----------
    counts : the number of support vectors of each class, in which order they stand
    coefficients : (other class, support vector)
    intercepts : one for each pair, whose margin is positive for its first class
    """

    counts: Array
    coefficients: Array
    intercepts: Array

    def margins(self, values: Array) -> Array:
        """By (row, class, rival), from the kernel's values by (row, support vector)."""
        classes, ends = len(self.counts), np.cumsum(self.counts)
        pull = np.zeros((len(values), classes, classes))
        for own, (start, end) in enumerate(zip(ends - self.counts, ends, strict=True)):
            rivals = np.arange(classes) != own
            pull[:, own, rivals] = values[:, start:end] @ self.coefficients[:, start:end].T
        first, second = _pairs(classes)
        pull[:, first, second] += pull[:, second, first] + self.intercepts
        pull[:, second, first] = -pull[:, first, second]
        return pull

    def decisions(self, values: Callable[[slice], Array], count: int) -> "Decisions":
        """For `count` rows, whose kernel values are asked for a piece at a time."""
        classes = len(self.counts)
        step = max(1, CELLS_AT_ONCE // max(self.counts.sum(), classes**2))
        votes, leads = np.empty((2, count, classes))
        for start in range(0, count, step):
            rows = slice(start, start + step)
            margins = self.margins(values(rows))
            total = margins.sum(axis=2)
            votes[rows] = (margins > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))
            leads[rows] = (margins + np.diag(np.full(classes, np.inf))).min(axis=2)
        return Decisions(votes, leads)


class Decisions(NamedTuple):
    """What a machine says of rows, by (row, class).

    Attributes
    ----------
    votes : the pairs won, and a fraction that breaks ties, as in `SVC.decision_function`
    leads : the margin over the strongest rival
    """

    votes: Array
    leads: Array

    @property
    def classes(self) -> Array:
        return np.asarray(self.votes.argmax(axis=1))

    @property
    def scores(self) -> Array:
        """What probabilities are calibrated on: one column for two classes, else one each."""
        return self.leads[:, 1:] if self.leads.shape[1] == 2 else self.leads

    @property
    def values(self) -> Array:
        """As `SVC.decision_function` gives them."""
        return self.leads[:, 1] if self.leads.shape[1] == 2 else self.votes


class Trained(NamedTuple):
    machine: Machine
    support: Array
    converged: bool
    iterations: int


@cache
def _pairs(classes: int) -> tuple[Array, ...]:
    return np.triu_indices(classes, 1)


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
    return bool(_solve(np.eye(3), y, weights, 1.0, FEWEST_ITERATIONS).support.max() == 2)


@dataclass(frozen=True, eq=False)
class Solver:
    """Trains machines for one set of rows, under any Gram matrix.

    Attributes
    ----------
    y : class numbers from 0
    class_weights : one for each class, or None for weights that balance the classes
    max_iter : None for a cap in proportion to the rows
    """

    y: Array
    weights: Array
    class_weights: Array | None
    max_iter: int | None = None

    @property
    def iterations(self) -> int:
        return self.max_iter or max(FEWEST_ITERATIONS, ITERATIONS_PER_ROW * len(self.y))

    def train(self, gram: Array, C: float, without: Array | None = None) -> Trained:
        """Rows are left out by a weight of 0, which spares a copy of the matrix."""
        weights = self.weights if without is None else np.where(without, 0.0, self.weights)
        totals = np.bincount(self.y, weights)
        by_class = totals.mean() / totals if self.class_weights is None else self.class_weights
        trained = _solve(gram, self.y, weights * by_class[self.y], C, self.iterations)
        if _counts_unweighted_rows():
            return trained
        return trained._replace(support=np.flatnonzero(weights)[trained.support])

    def cross_validate(
        self, gram: Array, C: float, folds: Array
    ) -> Iterator[tuple[Array, Trained, Decisions]]:
        """For each fold: its rows, a machine trained on the others, and what that says of them."""
        for fold in np.unique(folds):
            held = np.flatnonzero(folds == fold)
            trained = self.train(gram, C, without=folds == fold)
            yield held, trained, _decide(trained, gram, held)


def _decide(trained: Trained, gram: Array, rows: Array) -> Decisions:
    def values(some: slice) -> Array:
        return gram[rows[some]].take(trained.support, axis=1)

    return trained.machine.decisions(values, len(rows))


def joined(folds: list[tuple[Array, Trained, Decisions]]) -> Decisions:
    """The folds' decisions in the order of the rows."""
    order = np.concatenate([held for held, _, _ in folds]).argsort()
    parts = zip(*(decisions for _, _, decisions in folds), strict=True)
    return Decisions(*(np.concatenate(part)[order] for part in parts))
