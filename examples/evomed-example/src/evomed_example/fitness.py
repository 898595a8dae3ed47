"""A fitness for formulas."""

from dataclasses import dataclass

import numpy as np

from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins import FormulaFitness


@dataclass(frozen=True, eq=False)
class HuberLoss(FormulaFitness):
    """An error that is squared up to `delta` and linear beyond, so that outliers count less."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        check_number("delta", self.delta, 1e-12)

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        error = np.abs(outputs - y)
        within = np.minimum(error, self.delta)
        return np.asarray(np.average(within * (error - within / 2), axis=1, weights=weights))
