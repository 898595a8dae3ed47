"""CMA-ES with restarts, after Hansen (2016) and Auger and Hansen (2005)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np

from evomed import STALLED, Algorithm, Array, Batch, Brood, Deme, check_number, hookimpl
from evomed_plugins.strategies.base import Strategy
from evomed_plugins.strategies.covariance import Distribution

# The share of a gene's range, at each end, over which the way to its bound is bent.
MARGIN = 0.05


@dataclass(frozen=True)
class CMAES(Strategy):
    """The covariance matrix adaptation evolution strategy, with the active update and IPOP.

    It starts from the best of the first population, which is all that `population_size` sets.
    On converging, or on a plateau, it starts again at random with twice the children. After
    the last restart the deme stalls.

    Parameters
    ----------
    sigma : float
        The first step size, as a share of each gene's initial range.
    offspring : int, optional
        λ, a deme's children in each generation of the first start; by default 4 + 3 ln(length).
    restarts : int
    """

    sigma: float = 0.25
    offspring: int | None = None
    restarts: int = 9
    accepts: ClassVar[tuple[str, ...]] = ("real",)
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 1e-9, 1e9)
        check_number("restarts", self.restarts, 0, 20, whole=True)
        if self.offspring is not None:
            check_number("offspring", self.offspring, 2, whole=True)

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> int:
        if "cma" not in deme.state:
            leader = deme.state["cma_leader"] = deme.population.best().genes[0]
            offspring = self.offspring or 4 + int(3 * math.log(len(leader)))
            self._start(deme, leader, offspring, algorithm.representation)
        return int(deme.state["cma"]["offspring"]) - brood.born

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        space, distribution = algorithm.representation, Distribution(**deme.state["cma"])
        normals = deme.state["cma_normals"] = deme.rng.standard_normal(genes.shape)
        if "migrate" in algorithm.owners:
            # An immigrant that leads the deme gives the direction of one child.
            leader = deme.population.best().genes[0]
            if not np.array_equal(leader, deme.state["cma_leader"]):
                normals[0] = distribution.normals_towards(leader / _units(space))
        return _within(distribution.points(normals) * _units(space), space)

    @hookimpl
    def evomed_survive(
        self, brood: Brood, deme: Deme, algorithm: Algorithm
    ) -> Batch | Literal["stalled"]:
        state, space, children = deme.state, algorithm.representation, brood.children()
        distribution, order = Distribution(**state["cma"]), children.order()
        distribution.update(state.pop("cma_normals")[order])
        state["cma"], state["cma_leader"] = vars(distribution), children.genes[order[0]]
        deme.log["sigma"] = distribution.sigma * distribution.scales[-1]
        best = children.violation[order[0]] or children.cost[order[0], 0]
        # On a plateau the ranking is chance, and leads nowhere.
        is_flat = np.array_equal(*children.penalised_cost[order[[0, 3 * len(order) // 4]]])
        state["cma_flat"] = is_flat * (state.get("cma_flat", 0) + 1)
        if distribution.has_converged(float(best)) or state["cma_flat"] > 1:
            state["cma_flat"] = 0
            restarts = state.get("cma_restarts", 0)
            state["cma_restarts"] = min(restarts + 1, self.restarts)
            offspring = distribution.offspring * (2 if restarts < self.restarts else 1)
            self._start(deme, deme.rng.uniform(*space.start), offspring, space)
            if restarts == self.restarts:
                return STALLED
        return children

    def _start(self, deme: Deme, genes: Array, offspring: int, space: Any) -> None:
        deme.state["cma"] = vars(Distribution.around(genes / _units(space), self.sigma, offspring))


@lru_cache(maxsize=8)
def _units(space: Any) -> Array:
    """Each gene's initial range or, if it starts from one value, its bounds' range or 1."""
    widths = space.start[1] - space.start[0]
    return np.asarray(np.select([widths > 0, space.spans > 0], [widths, space.spans], 1))


@lru_cache(maxsize=8)
def _interior(space: Any) -> tuple[Array, Array, Array]:
    margins = MARGIN * np.minimum(_units(space), space.bounds[1] - space.bounds[0])
    return margins, space.bounds[0] + margins, space.bounds[1] - margins


def _within(points: Array, space: Any) -> Array:
    """Mirror points into the bounds, smoothly, so that an optimum on a bound is an ordinary one."""
    margins, floor, ceiling = _interior(space)
    rows, columns = np.nonzero((points < floor) | (points > ceiling))
    if not len(rows):
        return points
    x, (low, high), margin = points[rows, columns], space.bounds[:, columns], margins[columns]
    below = x < low + margin
    width = high - low + 2 * margin
    with np.errstate(all="ignore"):
        # The distance from the mirror, which lies a margin beyond the bound.
        depth = np.abs(np.where(below, x - low, high - x) + margin) % (2 * width)
        below ^= (depth > width / 2) & (depth < 1.5 * width)
        depth = np.fmin(depth % width, -depth % width)
        inside = np.where(depth < 2 * margin, depth**2 / (4 * margin), depth - margin)
    points[rows, columns] = np.where(
        below, low + np.nan_to_num(inside), high - np.nan_to_num(inside)
    )
    return np.asarray(space.clip(points))
