"""The loss of predicted probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.fitness.formula import FormulaFitness


def indicators(y: Array, n_classes: int) -> Array:
    """A 0/1 column for each class number; of two classes, for the second alone."""
    return np.asarray(y[:, None] == np.arange(n_classes == 2, n_classes), dtype=np.float64)


def chances(scores: Array) -> Array:
    """The probabilities that one column of log-odds gives, or else the softmax of each row."""
    if scores.shape[1] == 1:
        return np.asarray(expit(scores))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def surprise(scores: Array, targets: Array) -> Array:
    """Each row's log-loss, for scores as `chances` reads them and targets from `indicators`."""
    if scores.shape[1] == 1:
        return _binary_surprise(scores[:, 0], targets[:, 0])
    lowered = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(np.log(np.exp(lowered).sum(axis=1)) - (lowered * targets).sum(axis=1))


def _binary_surprise(log_odds: Array, positive: Array) -> Array:
    # np.logaddexp gives the same, several times more slowly.
    against = log_odds * (1 - 2 * positive)
    return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))


@dataclass(frozen=True, eq=False)
class LogLoss(FormulaFitness):
    """The mean log-loss of a formula that gives the log-odds of the higher of two classes."""

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        if (count := len(np.unique(y))) != 2:
            raise EvomedError(f"LogLoss needs two classes, not {count}")
        return np.asarray(np.average(_binary_surprise(outputs, y == y.max()), 1, weights))
