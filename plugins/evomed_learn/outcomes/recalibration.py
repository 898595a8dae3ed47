"""The line that makes a model's scores into calibrated ones."""

import numpy as np

from evomed import Array
from evomed_learn.outcomes.base import GeneralisedLinear
from evomed_learn.outcomes.newton import SMALL_GAIN, minimise

# A ridge that holds a calibration slope at 1.
RIGID = 1e12


def recalibrate(
    outcome: GeneralisedLinear,
    scores: Array,
    targets: Array,
    weights: Array,
    ridge: float,
    tolerance: float = SMALL_GAIN,
) -> tuple[Array, Array]:
    """The one slope for all scores, and their intercepts, of least loss.

    `ridge` pulls the slope towards 1. Weights of shape (replicates, rows) give a line for each.
    """
    ridges, weighed = np.append(ridge, np.full(scores.shape[1], 1e-6)), weights[..., None]

    def objective(line: Array) -> tuple[Array, Array]:
        moved = scores * (1 + line[..., None, :1]) + line[..., None, 1:]
        return (weights * outcome.loss(moved, targets)).sum(-1) + line**2 @ ridges / 2, moved

    def with_slope(by_score: Array) -> Array:
        """From each row's derivatives by its scores to the sums by slope and intercepts."""
        return np.concatenate([(by_score * scores).sum((-2, -1))[..., None], by_score.sum(-2)], -1)

    def direction(line: Array, moved: Array) -> Array:
        means = outcome.mean(moved)
        diagonal, outer = outcome.hessian(means)
        own = ridges + np.insert((weighed * diagonal).sum(-2), 0, 0, -1)
        hessian = np.eye(len(ridges)) * own[..., None]
        along = diagonal * scores
        if outer is not None:
            along -= outer * (outer * scores).sum(-1, keepdims=True)
            hessian[..., 1:, 1:] -= (weighed * outer).swapaxes(-1, -2) @ outer
        hessian[..., 0, :] += with_slope(weighed * along)
        hessian[..., 1:, 0] = hessian[..., 0, 1:]
        gradient = with_slope(weighed * outcome.gradient(means, targets)) + ridges * line
        step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        return np.asarray(step / np.maximum(1, np.abs(step).max(-1, keepdims=True) / 4))

    line = minimise(objective, direction, np.zeros((*weights.shape[:-1], len(ridges))), tolerance)
    return 1 + line[..., 0], line[..., 1:]
