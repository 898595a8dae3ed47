"""Offspring selection, after Winkler, Affenzeller and Wagner (2009)."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from evomed import STALLED, Algorithm, Batch, Brood, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.selection.elitist import open_places, with_elites

# Large enough to hide the cost of the hooks, small enough to stay in the processor's cache.
MAX_BATCH = 4096


@dataclass(frozen=True)
class OffspringSelection:
    """Breed until enough children beat their own parents; stall when that takes too many.

    Parameters
    ----------
    success_ratio : float
        The share of each generation that must be successes. Failures fill the rest.
    comparison_factor : float
        Where the bar lies between the worse parent (0) and the better (1). Another plugin
        can steer it through the deme's state of the same name.
    final_comparison_factor : float, optional
        If given, the factor moves evenly to this value over the run's planned generations.
    max_pressure : float
        The most children to try in a generation, as a multiple of the deme's size.
    tolerance : float
        The relative margin by which a child must beat the bar, so that rounding is no progress.
    """

    success_ratio: float = 1.0
    comparison_factor: float = 1.0
    final_comparison_factor: float | None = None
    max_pressure: float = 100
    elites: int = 1
    tolerance: float = 1e-6
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in "success_ratio", "comparison_factor", "tolerance":
            check_number(name, getattr(self, name), 0, 1)
        if self.final_comparison_factor is not None:
            check_number("final_comparison_factor", self.final_comparison_factor, 0, 1)
        check_number("max_pressure", self.max_pressure, 1, 1e6)
        check_number("elites", self.elites, 0, whole=True)

    @property
    def reads_failures(self) -> bool:
        return self.success_ratio < 1

    @property
    def scheduled(self) -> bool:
        return self.final_comparison_factor is not None

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> int:
        places = open_places(deme, self.elites)
        if brood.born:
            self._judge_newest(brood, deme, algorithm)
        successes = sum(int(batch["success"].sum()) for batch in brood.batches)
        missing = max(0, self._quota(deme) - successes)
        # The last generation's rate of success counts as five observed successes.
        tries_per_success = (brood.born + 5 * deme.state.get("pressure", 1)) / (successes + 5)
        wanted = max(math.ceil(missing * tries_per_success), places - brood.born)
        return min(wanted, MAX_BATCH, int(self.max_pressure * deme.size) - brood.born)

    @hookimpl
    def evomed_cost_limit(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        population = deme.population
        cost = population.cost[:, 0]
        if "violation" in population:
            # A feasible child beats an infeasible parent at any cost.
            cost = np.where(population.violation > 0, np.inf, cost)
        return self._bar(cost, parents, deme, algorithm)

    def _bar(self, values: Array, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        """For each child, a value between those of its worse and its better parent."""
        cost = values[np.ascontiguousarray(parents.T)]
        better, factor = cost.min(axis=0), self._factor(deme, algorithm)
        if factor == 1:
            return np.asarray(better)
        worse = cost.max(axis=0)
        with np.errstate(invalid="ignore"):
            between = np.maximum(better, worse - factor * (worse - better))
        return np.asarray(np.where(np.isfinite(between), between, worse))

    @hookimpl
    def evomed_survive(
        self, brood: Brood, deme: Deme, algorithm: Algorithm
    ) -> Batch | Literal["stalled"]:
        children, quota = brood.children(), self._quota(deme)
        successes = np.flatnonzero(children["success"]) if len(children) else np.arange(0)
        deme.log["comparison_factor"] = self._factor(deme, algorithm)
        if len(successes) < quota:
            deme.log["pressure"] = brood.born / deme.size
            return STALLED
        places = open_places(deme, self.elites)
        tried = max(places, int(children["birth"][successes[quota - 1]]) + 1 if quota else 0)
        deme.log["pressure"] = deme.state["pressure"] = tried / deme.size
        # Birth order, not rank: children are independent, so the first are a random draw.
        order = [successes[:quota], np.flatnonzero(~children["success"]), successes[quota:]]
        return with_elites(deme, children.take(np.concatenate(order)[:places]))

    def _judge_newest(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> None:
        """Mark the newest children, and let go of the failures that cannot get a place."""
        newest = brood.batches[-1]
        bar = self.evomed_cost_limit(newest["parents"], deme, algorithm)
        margin = self.tolerance * np.abs(bar, where=np.isfinite(bar), out=np.zeros_like(bar))
        success = newest.cost[:, 0] < bar - margin
        if "violation" in newest:
            bar = self._bar(deme.population.violation, newest["parents"], deme, algorithm)
            closer = newest.violation < bar * (1 - self.tolerance)
            success = np.where(newest.violation > 0, closer, success)
        held = (
            sum(int((~batch["success"]).sum()) for batch in brood.batches[:-1])
            if self.reads_failures
            else 0
        )
        room = open_places(deme, self.elites) - self._quota(deme) - held
        birth = np.arange(brood.born - len(newest), brood.born)
        brood.keep(success | (np.cumsum(~success) <= room), success=success, birth=birth)

    def _quota(self, deme: Deme) -> int:
        return math.ceil(round(self.success_ratio * open_places(deme, self.elites), 9))

    def _factor(self, deme: Deme, algorithm: Algorithm) -> float:
        factor = self.comparison_factor
        if self.final_comparison_factor is not None:
            progress = min(1, deme.generation / max(1, algorithm.planned_generations - 1))
            factor += progress * (self.final_comparison_factor - factor)
        return float(deme.state.get("comparison_factor", factor))
