"""A number to predict, with normal errors of unknown variance."""

import numpy as np

from evomed import Array
from evomed_learn.outcomes.base import Derivatives, Outcome

# Of a standardised target. Coefficients have three digits, so a closer fit could not be written.
MIN_VARIANCE = 1e-6


class Continuous(Outcome):
    @classmethod
    def learn(cls, y: Array) -> tuple[Outcome, Array]:
        from sklearn.utils import check_array

        return cls(), check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

    def targets(self, y: Array) -> Array:
        return y[:, None]

    def intercepts(self, targets: Array, weights: Array) -> Array:
        return np.asarray(np.average(targets, 0, weights))

    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        errors, total = scores - targets, weights.sum()
        variance = weights @ errors[:, 0] ** 2 / total + MIN_VARIANCE
        precisions = weights[:, None] / variance
        loss = total * (np.log(2 * np.pi * variance) + 1) / 2
        return Derivatives(float(loss), precisions * errors, precisions)
