"""Standardising columns."""

import numpy as np

from evomed import Array


def moments(X: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. A constant has its value, and exactly 0."""
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    # From the first row and in units of the range, so that squares neither overflow nor vanish.
    halves = X.max(axis=0) / 2 - X.min(axis=0) / 2
    values = X / 2 - X[0] / 2
    values /= np.where(halves > 0, halves, 1)
    means = shares @ values
    values -= means
    return X[0] + 2 * means * halves, 2 * np.sqrt(shares @ np.square(values, out=values)) * halves


def standardised(X: Array, weights: Array | None = None) -> Array:
    """The columns with mean 0 and variance 1. A constant becomes 0."""
    means, deviations = moments(X, weights)
    return np.asarray((X - means) / np.where(deviations > 0, deviations, 1))
