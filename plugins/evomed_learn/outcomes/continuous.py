"""A number to predict, with normal errors of unknown variance."""

from collections.abc import Sequence

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.outcomes.base import Derivatives, GeneralisedLinear, Namer, Outcome
from evomed_plugins.expressions import Expression

# Of a standardised target. Coefficients have three digits, so a closer fit could not be written.
MIN_VARIANCE = 1e-6


class Continuous(GeneralisedLinear):
    @classmethod
    def learn(cls, y: Array) -> tuple[Outcome, Array]:
        from sklearn.utils import check_array

        try:
            return cls(), check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        except ValueError as error:
            raise EvomedError(f"a regressor's target must be finite numbers: {error}") from error

    def targets(self, y: Array) -> Array:
        return y[:, None]

    def intercepts(self, targets: Array, weights: Array) -> Array:
        return np.asarray(np.average(targets, 0, weights))

    def loss(self, scores: Array, targets: Array) -> Array:
        return np.asarray((scores - targets)[..., 0] ** 2 / 2)

    def mean(self, scores: Array) -> Array:
        return scores

    def link(self, scores: Sequence[Expression], named: Namer) -> list[Expression]:
        return list(scores)

    def hessian(self, means: Array) -> tuple[Array, None]:
        return np.ones_like(means), None

    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        """At the errors' own variance, whereas `loss` is for a variance of 1."""
        errors, total = scores - targets, weights.sum()
        variance = weights @ errors[:, 0] ** 2 / total + MIN_VARIANCE
        precisions = weights[:, None] / variance
        loss = total * (np.log(2 * np.pi * variance) + 1) / 2
        return Derivatives(float(loss), precisions * errors, precisions)
