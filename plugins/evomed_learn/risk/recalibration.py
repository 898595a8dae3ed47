"""The line that makes a model's scores into calibrated log-odds."""

import numpy as np

from evomed.batch import Array
from evomed_learn.risk.regression import MAX_HALVINGS, MAX_STEPS, SMALL_GAIN
from evomed_plugins.losses import log_loss, softmax

# A stiffness that holds a calibration slope at 1.
RIGID = 1e12


def recalibrate(
    scores: Array, targets: Array, weights: Array, stiffness: float
) -> tuple[float, Array]:
    """The one slope for all scores, and their intercepts, of least loss.

    `stiffness` is the ridge that holds the slope at 1.
    """
    ridges = np.append(stiffness, np.full(scores.shape[1], 1e-6))

    def objective(line: Array) -> float:
        loss = weights @ log_loss(scores * (1 + line[0]) + line[1:], targets)
        return float(loss + ridges @ line**2 / 2)

    line = np.zeros(len(ridges))
    level = objective(line)
    for _ in range(MAX_STEPS):
        predicted = softmax(scores * (1 + line[0]) + line[1:])
        weighted = weights[:, None] * predicted
        residuals = weights[:, None] * targets - weighted
        # How the slope moves each score, against the row's mean under its probabilities.
        moved = weighted * (scores - (predicted * scores).sum(axis=1, keepdims=True))
        hessian = np.diag(ridges + np.append((moved * scores).sum(), weighted.sum(axis=0)))
        hessian[1:, 1:] -= weighted.T @ predicted
        hessian[0, 1:] = hessian[1:, 0] = moved.sum(axis=0)
        slopes = np.append((residuals * scores).sum(), residuals.sum(axis=0)) - ridges * line
        step = np.linalg.solve(hessian, slopes)
        step /= max(1, np.abs(step).max() / 4)
        for _ in range(MAX_HALVINGS):
            if (reached := objective(line + step)) <= level:
                break
            step /= 2
        else:
            break
        gained, level, line = level - reached, reached, line + step
        if gained < SMALL_GAIN:
            break
    return float(1 + line[0]), line[1:]
