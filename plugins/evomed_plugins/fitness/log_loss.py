"""The loss of predicted probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.engine.least_squares import LOGISTIC
from evomed_plugins.fitness.formula import FormulaFitness
from evomed_plugins.fitness.least_squares import LeastSquares
from evomed_plugins.losses import log_loss


@dataclass(frozen=True, eq=False)
class LogLoss(FormulaFitness):
    """The mean log-loss of a formula that gives the log-odds of the higher of two classes."""

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        if (count := len(np.unique(y))) != 2:
            raise EvomedError(f"LogLoss needs two classes, not {count}")
        losses = log_loss(outputs[..., None], (y == y.max())[:, None])
        return np.asarray(np.average(losses, 1, weights))

    def case_errors(self, outputs: Array, y: Array, weights: Array) -> Array:
        return log_loss(outputs[..., None], (y == y.max())[:, None])

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(*self.data, LOGISTIC, (self.data[1].min(), self.data[1].max()))
