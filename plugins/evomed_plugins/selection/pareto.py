"""Selection among several objectives, after Deb, Pratap, Agarwal and Meyarivan (2002)."""

from dataclasses import dataclass

import moocore
import numpy as np

from evomed import Algorithm, Batch, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed.result import dense_ranks
from evomed_plugins.selection.pooled import PooledSurvival


def fronts(cost: Array) -> Array:
    """Each row's front: 0 where no other dominates it, 1 where only those do, and so on."""
    if cost.shape[1] == 1:
        return np.unique(cost[:, 0], return_inverse=True)[1]
    front = moocore.pareto_rank(dense_ranks(cost))
    # Some versions of moocore count from 1.
    return np.asarray(front - front.min(initial=1))


def crowding_distances(cost: Array, front: Array) -> Array:
    """The room around each row within its front; infinite at a front's ends."""
    distances, counts = np.zeros(len(cost)), np.bincount(front)
    counts = counts[counts > 0]
    last = counts.cumsum() - 1
    first = last - counts + 1
    for objective in cost.T:
        order = np.lexsort((objective, front))
        values, gaps = objective[order], np.empty(len(cost))
        with np.errstate(all="ignore"):
            spans = (values[last] - values[first]).repeat(counts)
            gaps[1:-1] = (values[2:] - values[:-2]) / spans[1:-1]
        gaps[np.isnan(gaps)] = 0
        gaps[first] = gaps[last] = np.inf
        distances[order] += gaps
    return np.asarray(distances / cost.shape[1])


def best_first(individuals: Batch) -> Array:
    """The rows by cost or, among several objectives, by front and then by room."""
    cost = individuals.penalised_cost
    if cost.shape[1] == 1:
        return individuals.order()
    front = fronts(cost)
    return np.lexsort((-crowding_distances(cost, front), front))


@dataclass(frozen=True)
class NSGA2(PooledSurvival):
    """Keep the best of parents and children, by Pareto front and then by crowding distance."""

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        return best_first(everyone)


@dataclass(frozen=True)
class CrowdedTournament:
    """Choose each parent as the best of `size`, by Pareto front and then by crowding distance."""

    size: int = 2

    def __post_init__(self) -> None:
        check_number("CrowdedTournament's size", self.size, 1, whole=True)

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme) -> Array:
        order = best_first(deme.population)
        places = deme.rng.integers(len(order), size=(self.size, count, n_parents))
        return np.asarray(order[places.min(axis=0)])
