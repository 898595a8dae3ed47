"""What a trained support vector machine says of rows, given the kernel's values."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from evomed.batch import Array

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
        """By (row, class, other class), from the kernel's values by (row, support vector)."""
        classes, ends = len(self.counts), np.cumsum(self.counts)
        pull = np.zeros((len(values), classes, classes))
        for own, (start, end) in enumerate(zip(ends - self.counts, ends, strict=True)):
            others = np.arange(classes) != own
            pull[:, own, others] = values[:, start:end] @ self.coefficients[:, start:end].T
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
    leads : the margin over the strongest other class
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


@cache
def _pairs(classes: int) -> tuple[Array, ...]:
    return np.triu_indices(classes, 1)
