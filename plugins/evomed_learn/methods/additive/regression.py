"""Ridge regression of any outcome on terms that each belong to one score.

scikit-learn's solvers take milliseconds to start and have no penalty per term. A fit here
needs hundreds of small regressions, each from the one before.
"""

from typing import NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.outcomes.base import Derivatives
from evomed_learn.outcomes.newton import SMALL_GAIN, minimise

ROWS_AT_ONCE = 2048


class Regression(NamedTuple):
    """A fit. `objective` is the loss with the ridge penalty, and `hessian` is the objective's."""

    coefficients: Array
    objective: float
    hessian: Array
    derivatives: Derivatives


def scores_of(columns: Array, owners: Array, coefficients: Array) -> Array:
    """Of shape (rows, scores), laid out by score, as sums across a short row are slow."""
    by_score = np.where(owners == np.arange(owners.max() + 1)[:, None], coefficients, 0)
    return np.asarray(by_score @ columns).T


def regress(
    dataset: Dataset,
    columns: Array,
    owners: Array,
    start: Array,
    ridges: Array,
    centres: Array,
    tolerance: float = SMALL_GAIN,
) -> Regression:
    """Minimise loss + Σ ridge × (coefficient − centre)² ÷ 2, by Newton steps from `start`.

    `columns` has the shape (terms, rows), and `owners` has each term's score.
    """
    latest: list[Regression] = []
    hessians: list[Array] = []

    def objective(coefficients: Array) -> tuple[float, Derivatives]:
        scores = scores_of(columns, owners, coefficients)
        found = dataset.outcome.derivatives(scores, dataset.targets, dataset.weights)
        value = found.loss + float(ridges @ (coefficients - centres) ** 2) / 2
        latest[:] = [Regression(coefficients, value, np.empty(0), found)]
        return value, found

    def direction(coefficients: Array, found: Derivatives) -> Array:
        gradient = (columns @ found.gradient)[np.arange(len(owners)), owners]
        hessians[:] = [_hessian(columns, owners, found) + np.diag(ridges)]
        return -np.linalg.solve(hessians[0], gradient + ridges * (coefficients - centres))

    minimise(objective, direction, start, tolerance)
    return latest[0]._replace(hessian=hessians[0])


def _hessian(columns: Array, owners: Array, found: Derivatives) -> Array:
    roots = np.sqrt(found.diagonal.T)
    if found.outer is None:
        return _products(columns, roots, owners)
    hessian = -_products(columns, found.outer.T, owners)
    for score in range(len(roots)):
        own = np.flatnonzero(owners == score)
        hessian[np.ix_(own, own)] += _products(columns[own], roots, owners[own])
    return hessian


def _products(columns: Array, factors: Array, owners: Array) -> Array:
    """The columns' products with each other, each times its owner's row of `factors`."""
    total = np.zeros((len(columns), len(columns)))
    for start in range(0, columns.shape[1], ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        by_column = factors[owners, rows] if len(factors) > 1 else factors[:, rows]
        values = columns[:, rows] * by_column
        total += values @ values.T
    return total
