"""Choosing parents by rank."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Deme, hookimpl
from evomed.batch import Array
from evomed_plugins.selection.parents import spin


def rank_weights(cost: Array) -> Array:
    """1 for the worst cost, 2 for the next, and so on. Equal costs share their ranks evenly."""
    # scipy's rankdata takes longer than a small generation's whole selection.
    ordered = np.sort(cost)
    better, no_worse = ordered.searchsorted(cost, "left"), ordered.searchsorted(cost, "right")
    return np.asarray(len(cost) + 0.5 - (better + no_worse) / 2)


@dataclass(frozen=True)
class RankSelection:
    """Choose parents in proportion to their rank, counted from the worst."""

    single_objective: ClassVar[bool] = True

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        return spin(
            rank_weights(deme.population.penalised_cost[:, 0]), (count, n_parents), deme.rng
        )
