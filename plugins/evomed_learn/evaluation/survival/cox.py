"""Cox regression on given columns: its coefficients, their influences, and their trends."""

import numpy as np
from scipy.stats import rankdata

from evomed import Array
from evomed_learn.outcomes.newton import minimise
from evomed_learn.outcomes.survival import Survival

TOLERANCE = 1e-9


class RiskSets:
    """At each distinct time, the rows still followed, weighted by their hazards.

    Tied events share one risk set here, which only the variances and tests feel.
    """

    def __init__(self, X: Array, y: Array, scores: Array) -> None:
        self.X, self.events = X - X.mean(axis=0), y[:, 0]
        self.ranks = np.unique(y[:, 1], return_inverse=True)[1]
        self.hazards = np.exp(np.maximum(scores - scores.max(), -400))
        sums = [np.bincount(self.ranks, self.hazards * x) for x in (1, *self.X.T)]
        totals, *weighted = np.cumsum(np.fliplr(sums), axis=1)[:, ::-1]
        self.means = (weighted / totals).T
        self.counts = np.bincount(self.ranks, self.events)
        self.steps = self.counts / totals

    @property
    def schoenfeld_residuals(self) -> Array:
        return np.asarray(self.events[:, None] * (self.X - self.means[self.ranks]))

    @property
    def score_residuals(self) -> Array:
        """Each row's part of the gradient."""
        passed = np.cumsum(self.steps[:, None] * self.means, axis=0)[self.ranks]
        expected = self.X * self.steps.cumsum()[self.ranks, None] - passed
        return np.asarray(self.schoenfeld_residuals - self.hazards[:, None] * expected)

    def information(self, by_time: Array | float = 1.0) -> Array:
        """The sum over the events of the columns' covariances, each times its time's factor."""
        exposures = self.hazards * np.cumsum(by_time * self.steps)[self.ranks]
        between = (self.means.T * by_time * self.counts) @ self.means
        return np.asarray((self.X.T * exposures) @ self.X - between)


def fit_cox(X: Array, y: Array, ridge: float = TOLERANCE) -> Array:
    """The coefficients of greatest penalised partial likelihood."""
    outcome, X = Survival(), X - X.mean(axis=0)
    targets, weights = outcome.targets(y), np.ones(len(y))

    def objective(slopes: Array) -> tuple[float, Array]:
        found = outcome.derivatives((X @ slopes)[:, None], targets, weights)
        return found.loss + ridge * float(slopes @ slopes) / 2, found.gradient[:, 0]

    def direction(slopes: Array, gradient: Array) -> Array:
        hessian = RiskSets(X, y, X @ slopes).information() + ridge * np.eye(len(slopes))
        return -np.linalg.solve(hessian, gradient @ X + ridge * slopes)

    return minimise(objective, direction, np.zeros(X.shape[1]), TOLERANCE)


def trends_in_time(X: Array, y: Array) -> Array:
    """For each column, a z score that is positive if its effect grows with time.

    This is Grambsch and Therneau's score test, against the ranks of the event times.
    """
    X = X / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    slopes = fit_cox(X, y, ridge=1e-6)
    sets = RiskSets(X, y, X @ slopes)
    events = y[:, 0] == 1
    by_time = np.zeros(len(sets.counts))
    by_time[sets.ranks[events]] = rankdata(y[events, 1]) / (events.sum() + 1) - 0.5
    plain, mixed, squared = (sets.information(by_time**power) for power in range(3))
    variances = (squared - mixed @ np.linalg.pinv(plain, hermitian=True) @ mixed).diagonal()
    trends = by_time[sets.ranks] @ sets.schoenfeld_residuals
    return np.asarray(
        np.sign(slopes) * trends / np.sqrt(np.where(variances > 1e-9, variances, np.nan))
    )
