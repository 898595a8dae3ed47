"""A selection scheme."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number


@dataclass(frozen=True)
class LinearRanking:
    """Choose parents with a chance that falls evenly from the best to the worst.

    Parameters
    ----------
    pressure : float
        How many times the average chance the best has, from 1 to 2.
    """

    pressure: float = 1.8
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("pressure", self.pressure, 1, 2)

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        best_first = deme.population.cost[:, 0].argsort(kind="stable")
        weights = np.linspace(self.pressure, 2 - self.pressure, len(best_first))
        return deme.rng.choice(best_first, (count, n_parents), p=weights / weights.sum())
