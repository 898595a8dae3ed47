"""A number to predict, under squared error."""

from collections.abc import Sequence

import numpy as np

from evomed import Array
from evomed_learn.outcomes.base import Namer, Outcome
from evomed_plugins.expressions import Expression


class Continuous(Outcome):
    @classmethod
    def learn(cls, y: Array) -> tuple[Outcome, Array]:
        from sklearn.utils import check_array

        return cls(), check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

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
