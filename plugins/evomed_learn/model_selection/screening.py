"""Univariate screening of a wide table."""

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins.scaling import standardised

# The table is read in strips of about this many cells, which stay in the processor's cache.
CELLS_AT_ONCE = 1 << 18
MAX_ROWS = 10_000


def rank_features(dataset: Dataset, rows: Array | None = None) -> Array:
    """The features' numbers, by falling merit."""
    return np.argsort(-merits(dataset, rows), kind="stable")


def merits(dataset: Dataset, rows: Array | None = None) -> Array:
    """Each feature's squared correlations with the null model's residuals, times the rows read.

    That of a feature's distance from its mean counts too, so that a U-shaped effect is seen.
    Only the rows in the mask `rows` are read.
    """
    read = np.arange(len(dataset.y)) if rows is None else np.flatnonzero(rows)
    read = read[np.linspace(0, len(read) - 1, min(len(read), MAX_ROWS)).astype(int)]
    weights = dataset.weights[read]
    residuals = dataset.null_derivatives.gradient[read] / weights[:, None]
    residuals = standardised(residuals, weights).T * weights
    step, found = max(1, CELLS_AT_ONCE // len(read)), []
    for first in range(0, dataset.X.shape[1], step):
        values = standardised(dataset.X[read, first : first + step], weights)
        forms = values, standardised(np.abs(values), weights)
        found.append(np.maximum(*(np.square(residuals @ each).sum(axis=0) for each in forms)))
    return np.asarray(np.concatenate(found) / weights.sum())
