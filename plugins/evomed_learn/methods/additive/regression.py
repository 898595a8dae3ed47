"""Penalised regression of any outcome on a dictionary of terms.

scikit-learn's solvers take milliseconds to start and have no penalty per term. A fit here
needs a thousand small regressions, each from the one before.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.base import Outcome
from evomed_learn.outcomes.newton import minimise
from evomed_plugins.engine import kernel, unsigned
from evomed_plugins.scaling import moments

# Keeps the intercept finite for a class that has no rows.
INTERCEPT_RIDGE = 1e-2
MAX_SWEEPS = 200
SMALL_SHARE = 1e-4
MIN_ENTRANTS, MAX_IN_USE = 30, 600
# A Hessian only steers, so float32 will do. This share of its diagonal covers the rounding.
HESSIAN_SLACK = 4e-6
ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Design:
    """Rows for regression. Coefficients have the shape (columns, scores).

    Attributes
    ----------
    columns : array of shape (rows, 1 + terms)
        Ones, then each term's values less its mean, over its spread.
    targets : as the outcome gives them, a column for each score
    """

    outcome: Outcome
    columns: Array
    targets: Array
    weights: Array
    means: Array
    spreads: Array

    @classmethod
    def empty(cls, dataset: Dataset) -> "Design":
        ones, targets = np.ones((len(dataset.y), 1)), np.asfortranarray(dataset.targets)
        return cls(dataset.outcome, ones, targets, dataset.weights, np.zeros(1), np.ones(1))

    def extended(self, values: Array) -> "Design":
        """With more terms, whose values have the shape (rows, terms)."""
        known, (means, spreads) = len(self.means), moments(values, self.weights)
        columns = np.empty((len(values), known + values.shape[1]), order="F")
        columns[:, :known], spreads[spreads == 0] = self.columns, np.inf
        new = np.subtract(values, means, out=columns[:, known:])
        new /= spreads
        means, spreads = np.append(self.means, means), np.append(self.spreads, spreads)
        return replace(self, columns=columns, means=means, spreads=spreads)

    def only(self, kept: Any) -> "Design":
        return replace(
            self,
            columns=np.asfortranarray(self.columns[:, kept]),
            means=self.means[kept],
            spreads=self.spreads[kept],
        )

    def base_rates(self) -> Array:
        """The coefficients of the model without terms."""
        start = np.zeros((len(self.means), self.targets.shape[1]))
        start[0] = self.outcome.intercepts(self.targets, self.weights)
        return start

    @cached_property
    def base_noise(self) -> Array:
        return self.noise(self.base_rates())

    def scores(self, coefficients: Array) -> Array:
        """Of shape (rows, scores), laid out by score, as sums across a short row are slow."""
        scores = np.zeros((coefficients.shape[1], len(self.weights)))
        _add_terms(self.columns.T, np.ascontiguousarray(coefficients), scores)
        return scores.T

    def residuals(self, scores: Array) -> Array:
        return self._descent(self.outcome.mean(scores))

    def _descent(self, means: Array) -> Array:
        return np.asarray(-self.weights[:, None] * self.outcome.gradient(means, self.targets))

    def noise(self, coefficients: Array) -> Array:
        """For each score, the spread that chance gives to the gradient of a useless term."""
        diagonal, outer = self.outcome.hessian(self.outcome.mean(self.scores(coefficients)))
        return np.asarray(np.sqrt(self.weights @ (diagonal - (0 if outer is None else outer**2))))

    def loss(self, coefficients: Array) -> float:
        return float(self.weights @ self.outcome.loss(self.scores(coefficients), self.targets))

    def in_units(self, coefficients: Array) -> Array:
        """The same model's coefficients for the terms' own values."""
        plain = coefficients / self.spreads[:, None]
        plain[0] -= self.means @ plain
        return np.asarray(plain)

    def from_units(self, plain: Array) -> Array:
        """The inverse of `in_units`."""
        coefficients = plain * np.nan_to_num(self.spreads[:, None])
        coefficients[0] += self.means @ plain
        return np.asarray(coefficients)

    def hessian(self, predicted: Array, terms: Array, owners: Array) -> Array:
        """The loss's Hessian in the coefficients at (terms, owners), sorted by owner."""
        diagonal, outer = self.outcome.hessian(predicted)
        roots = np.sqrt(self.weights * np.ascontiguousarray(diagonal.T))
        hessian = slack = np.zeros((len(terms), len(terms)))
        ends = np.searchsorted(owners, np.arange(len(roots) + 1))
        for own in map(slice, ends[:-1], ends[1:]):
            slack[own, own] = self._products(terms[own], owners[own], roots)
        if outer is not None:
            factors = np.sqrt(self.weights) * np.ascontiguousarray(outer.T)
            hessian = slack - self._products(terms, owners, factors)
        return np.asarray(hessian + np.diag(HESSIAN_SLACK * slack.diagonal()))

    def _products(self, terms: Array, owners: Array, factors: Array) -> Array:
        """The terms' products with each other, each times its owner's row of `factors`."""
        total, n_rows = np.zeros((len(terms), len(terms))), len(self.weights)
        terms, owners = np.ascontiguousarray(terms), np.ascontiguousarray(owners)
        for start in range(0, n_rows, ROWS_AT_ONCE):
            values = np.empty((len(terms), min(ROWS_AT_ONCE, n_rows - start)), np.float32)
            _weigh(self.columns.T, terms, factors, owners, start, values)
            total += values @ values.T
        return total

    def fit(self, start: Array, ridge: float, lasso: Any = 0.0) -> Array:
        """Minimise loss + Σ lasso × |b| + ridge × b² ÷ 2 by Newton steps from `start`.

        `lasso` is broadcast to the coefficients' shape; infinity holds one at zero.
        """
        lasso, ridges = np.full(start.shape, lasso, np.float64), np.full(start.shape, ridge)
        lasso[0], ridges[0] = 0, INTERCEPT_RIDGE
        barred = np.isinf(lasso)
        lasso[barred] = 0

        def objective(coefficients: Array) -> tuple[float, Array]:
            scores = self.scores(coefficients)
            penalty = (lasso * np.abs(coefficients) + ridges * coefficients**2 / 2).sum()
            return float(self.weights @ self.outcome.loss(scores, self.targets) + penalty), scores

        def direction(current: Array, scores: Array) -> Array:
            means = self.outcome.mean(scores)
            descent = _gradient(self.columns, self._descent(means), wanted) - ridges * current
            urge = np.where(barred, 0, np.abs(descent) - lasso)
            owners, terms = np.nonzero(_working_set(current, urge).T)
            at, step = (terms, owners), np.zeros_like(current)
            hessian = self.hessian(means, *at) + np.diag(ridges[at])
            step[at] = _newton_step(hessian, descent[at], current[at], lasso[at])
            return step

        wanted = ~barred.all(axis=1)
        return minimise(objective, direction, np.where(barred, 0, start), relative=SMALL_SHARE)


def _gradient(columns: Array, residuals: Array, wanted: Array) -> Array:
    """The columns' products with the residuals; those that are not wanted may be left at 0."""
    if wanted.mean() > 1 / 4:
        return np.asarray(columns.T @ residuals)
    gradient = np.zeros((len(wanted), residuals.shape[1]))
    gradient[wanted] = columns.T[wanted] @ residuals
    return gradient


@kernel
def _add_terms(columns: Array, coefficients: Array, scores: Array) -> None:
    """A matrix product that passes over zeros, which most coefficients are."""
    for start in range(0, columns.shape[1], ROWS_AT_ONCE):
        for term in range(len(columns)):
            values = columns[term, start : start + ROWS_AT_ONCE]
            for score in range(len(scores)):
                size, sums = coefficients[term, score], scores[score, start:]
                for row in range(len(values) if size != 0 else 0):
                    sums[unsigned(row)] += size * values[unsigned(row)]


@kernel
def _weigh(
    columns: Array, terms: Array, factors: Array, owners: Array, start: int, out: Array
) -> None:
    """Each term's values times its owner's factors, on the rows from `start` on."""
    for at in range(len(terms)):
        values, own, into = columns[terms[at], start:], factors[owners[at], start:], out[at]
        for row in range(len(into)):
            into[unsigned(row)] = values[unsigned(row)] * own[unsigned(row)]


def _working_set(current: Array, urge: Array) -> Array:
    """The coefficients in use and those that most want to enter, so that Hessians stay small."""
    used = current != 0
    used[0] = True
    waiting = np.where(used, 0, urge)
    count = int(np.count_nonzero(used))
    room = max(0, min(max(MIN_ENTRANTS, count), MAX_IN_USE - count))
    bar = np.partition(waiting, -room - 1, axis=None)[-room - 1] if waiting.size > room else 0
    return np.asarray(used | ((waiting > 0) & (waiting >= bar)))


def _newton_step(hessian: Array, gradient: Array, current: Array, lasso: Array) -> Array:
    if not lasso.any():
        return np.asarray(np.linalg.solve(hessian, gradient))
    reached = current.copy()
    _descend(hessian, gradient, reached, lasso)
    return np.asarray(reached - current)


@kernel
def _descend(hessian: Array, gradient: Array, coefficients: Array, lasso: Array) -> None:
    """Coordinate descent on a quadratic with a lasso penalty, in place."""
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for one in range(len(gradient)):
            pull = gradient[one] + hessian[one, one] * coefficients[one]
            shrunk = (pull - min(max(pull, -lasso[one]), lasso[one])) / hessian[one, one]
            change = shrunk - coefficients[one]
            if change != 0:
                coefficients[one] = shrunk
                largest = max(largest, hessian[one, one] * change * change)
                for other in range(len(gradient)):
                    gradient[other] -= hessian[one, other] * change
        if largest < 1e-5:
            break
