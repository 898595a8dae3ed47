"""Survival on cost and size together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Batch, Deme
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.selection.pareto import fronts
from evomed_plugins.selection.pooled import PooledSurvival

# Costs that agree in the first ten of float64's 52 bits, so to about 0.1%, count as equal.
IGNORED_BITS = 42


@dataclass(frozen=True)
class ParetoParsimony(PooledSurvival):
    """Keep the best of parents and children, by their Pareto front on cost and size.

    Trees of equal cost are mostly one formula written in several ways, so all but the smallest
    come last. The fitness keeps its single objective, and any selection can choose by it.

    Parameters
    ----------
    weights : dict, optional
        By a function's name, how many nodes it counts as, such as {"sin": 3}.
    """

    weights: Mapping[str, float] | None = None
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, weight in dict(self.weights or {}).items():
            check_number(f"the weight of {name!r}", weight, 0, 1e6)

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        trees, genes, cost = algorithm.representation, everyone.genes, everyone.penalised_cost[:, 0]
        sizes = trees.sizes(genes)
        if self.weights:
            extra = np.array([self.weights.get(each.name, 1) - 1 for each in trees.symbols], float)
            sizes = sizes + (extra.take(genes["symbol"]) * (genes["size"] > 0)).sum(axis=1)
        levels = (cost.view(np.int64) >> IGNORED_BITS << IGNORED_BITS).view(np.float64)
        order = np.lexsort((cost, sizes, levels))
        distinct = order[np.append(True, levels[order[1:]] != levels[order[:-1]])]
        distinct = distinct[cost[distinct] < np.inf]
        front = np.full(len(cost), len(cost))
        if len(distinct):
            front[distinct] = fronts(np.column_stack([levels[distinct], sizes[distinct]]))
        return np.lexsort((cost, front))
