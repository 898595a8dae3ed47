"""Between scores, probabilities and log-loss. Scores lie along the last axis."""

import numpy as np

from evomed import Array


def indicators(y: Array, n_classes: int) -> Array:
    """A 0/1 column for each class number; of two classes, for the second alone."""
    return np.asarray(y[:, None] == np.arange(n_classes == 2, n_classes), dtype=np.float64)


def logistic(log_odds: Array | float) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def softmax(scores: Array) -> Array:
    """The probabilities of the classes. A single score is the log-odds of the second of two."""
    if scores.shape[-1] == 1:
        return logistic(scores)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def log_loss(scores: Array, targets: Array) -> Array:
    """Each row's log-loss, for scores as `softmax` reads them and targets from `indicators`."""
    if scores.shape[-1] == 1:
        # np.logaddexp gives the same, several times more slowly.
        against = scores[..., 0] * (1 - 2 * targets[..., 0])
        return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
    lowered = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(np.log(np.exp(lowered).sum(axis=-1)) - (lowered * targets).sum(axis=-1))
