"""Selection among many objectives along reference directions, after Deb and Jain (2014)."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from deap import tools
from numpy.typing import ArrayLike

from evomed import Algorithm, Array, Batch, Deme, EvomedError
from evomed_plugins.selection.pareto import best_first, fronts
from evomed_plugins.selection.pooled import PooledSurvival

# This near to an axis, as a share of the front's extent, a point counts as lying on it.
ON_AXIS = 1e-3


@dataclass(frozen=True, eq=False)
class NSGA3(PooledSurvival):
    """Keep the best of parents and children, by Pareto front and then evenly over directions.

    It needs no parent selection.

    Parameters
    ----------
    directions : array of shape (directions, objectives), optional
        By default the finest even grid (Das and Dennis) with no more points than the deme's size.
    offspring : int, optional
        λ, the children of a generation over all demes; by default one for each place.
    """

    directions: ArrayLike | None = None

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        front = fronts(everyone.penalised_cost)
        last = np.sort(front)[: deme.size][-1]
        rows = np.flatnonzero(front <= last)
        cost, front = everyone.cost[rows], front[rows]
        if cost.shape[1] == 1 or everyone.violation[rows].any() or not np.isfinite(cost).all():
            return best_first(everyone)
        directions = self._directions(cost.shape[1], deme.size)
        points = _normalised(cost, front, deme)
        along = points @ directions.T
        niche = along.argmax(axis=1)
        distance = np.square(points).sum(axis=1) - along[np.arange(len(rows)), niche] ** 2

        # The emptiest niche is served first: an empty one with its nearest, any other at random.
        safe, open_ = np.flatnonzero(front < last), np.flatnonzero(front == last)
        counts = np.bincount(niche[safe], minlength=len(directions))
        turn = deme.rng.random(len(rows))
        by_distance = open_[distance[open_].argsort(kind="stable")]
        nearest = by_distance[np.unique(niche[by_distance], return_index=True)[1]]
        turn[nearest[counts[niche[nearest]] == 0]] = -1
        queue = open_[np.lexsort((turn[open_], niche[open_]))]
        queued = niche[queue]
        level = counts[queued] + np.arange(len(queue)) - queued.searchsorted(queued)
        served = queue[(level + deme.rng.random(len(queue))).argsort()]
        return rows.take(np.concatenate([safe, served]))

    def _directions(self, objectives: int, size: int) -> Array:
        with suppress(TypeError, ValueError):
            given = _grid(objectives, size) if self.directions is None else self.directions
            rows = np.asarray(given, float)
            if rows.shape[1:] == (objectives,) and rows.min() >= 0 and rows.any(axis=1).all():
                return np.asarray(rows / np.sqrt(np.square(rows).sum(axis=1, keepdims=True)))
        raise EvomedError(f"directions must be rows of {objectives} numbers, 0 or more, not all 0")


@lru_cache(maxsize=16)
def _grid(objectives: int, size: int) -> Array:
    divisions = 1
    while math.comb(divisions + objectives, objectives - 1) <= size:
        divisions += 1
    return np.asarray(tools.uniform_reference_points(objectives, divisions))


def _normalised(cost: Array, front: Array, deme: Deme) -> Array:
    """Costs from the ideal point, in units of the intercepts of the plane through the extremes."""
    leading = cost[front == 0]
    ideal, extremes, extent = deme.state.get("nsga3", (cost[0], leading, np.ptp(cost, axis=0)))
    ideal, known = np.minimum(ideal, leading.min(axis=0)), np.concatenate([extremes, leading])
    relative = (known - ideal) / np.where(extent > 0, extent, 1)
    relative[relative < ON_AXIS] = 0
    weights = np.where(np.eye(len(ideal)), 1, 1e6)
    extremes = known[(relative[:, None] * weights).max(axis=2).argmin(axis=0)]
    extent, worst = leading.max(axis=0) - ideal, np.maximum(cost.max(0), extremes.max(0)) - ideal
    with suppress(np.linalg.LinAlgError):
        if ((plane := np.linalg.solve(extremes - ideal, np.ones(len(ideal)))) > 0).all():
            extent = np.minimum(1 / plane, worst)
    extent = np.where(extent > 1e-6 * worst, extent, worst)
    deme.state["nsga3"] = ideal, extremes, extent
    return np.asarray((cost - ideal) / np.where(extent > 0, extent, 1))
