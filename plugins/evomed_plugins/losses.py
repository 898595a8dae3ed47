"""Between scores, probabilities and log-loss. A score is a log-odds, or an input of a softmax."""

import numpy as np

from evomed.batch import Array


def indicators(y: Array, n_classes: int) -> Array:
    """A 0/1 column for each class number; of two classes, for the second alone."""
    return np.asarray(y[:, None] == np.arange(n_classes == 2, n_classes), dtype=np.float64)


def logistic(log_odds: Array | float) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def softmax(scores: Array) -> Array:
    """The probabilities that one column of log-odds gives, or else the softmax of each row."""
    if scores.shape[1] == 1:
        return logistic(scores)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def log_loss(scores: Array, targets: Array) -> Array:
    """Each row's log-loss, for scores as `softmax` reads them and targets from `indicators`."""
    if scores.shape[1] == 1:
        return binary_log_loss(scores[:, 0], targets[:, 0])
    lowered = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(np.log(np.exp(lowered).sum(axis=1)) - (lowered * targets).sum(axis=1))


def binary_log_loss(log_odds: Array, positive: Array) -> Array:
    # np.logaddexp gives the same, several times more slowly.
    against = log_odds * (1 - 2 * positive)
    return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
