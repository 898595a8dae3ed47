"""Absorbing evolution, after Kim and Choi."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from evomed import Algorithm, Array, Batch, Deme, EvomedError, Run, check_number, hookimpl
from evomed_plugins.genes import gene_keys
from evomed_plugins.topologies.islands import Islands, Plans, wake_if_beaten


@dataclass(frozen=True)
class AbsorbingEvolution(Islands):
    """A ring of islands, and a target population that absorbs whoever meets a condition.

    The target is the last deme. It starts empty, comes on top of `population_size`, and breeds
    like any other. At each migration it deports its members that fail the condition, takes a
    copy of each new non-migrant that meets it, and eliminates its worst. The run's winner is
    the best individual seen to meet the condition, if any did.

    Parameters
    ----------
    condition : str or callable
        A true-or-false column that the fitness returns, or a function from a batch to one.
        Nobody with a `violation` meets it.
    islands, rate, interval
        As for `Ring`.
    elimination : float
        The share of the target that is eliminated at each migration.
    capacity : int, optional
        The most individuals in the target; by default `population_size`.
    """

    condition: str | Callable[[Batch], ArrayLike] = "feasible"
    islands: int = 4
    rate: float = 0.1
    interval: int = 1
    elimination: float = 0.05
    capacity: int | None = None
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.condition, str) and not callable(self.condition):
            raise EvomedError(f"condition must be a column or a function, not {self.condition!r}")
        check_number("elimination", self.elimination, 0, 1)
        if self.capacity is not None:
            check_number("capacity", self.capacity, 1, whole=True)

    @hookimpl
    def evomed_setup(self, algorithm: Algorithm) -> Plans:
        return [*super().evomed_setup(algorithm), (0, {})]

    @hookimpl
    def evomed_migrate(self, demes: list[Deme], run: Run) -> list[Deme]:
        *islands, target = demes
        desired, settled = [], []
        for island in islands:
            meets = self._meets(island.population)
            desired.append(island.population.take(meets))
            meets[self.emigrants(island)] = False
            settled.append(island.population.take(meets))
        self.exchange(islands)
        target.population = target.population.take(self._meets(target.population))
        self._choose(run, Batch.concat([target.population, *desired]))
        self._absorb(run, Batch.concat(settled), self.elimination)
        return demes

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        founding = run.generation == 0 and not run.demes[-1].size
        if founding or run.stop_reason:
            everyone = Batch.concat([run.population, run.best])
            desired = everyone.take(self._meets(everyone))
            self._choose(run, desired)
            if founding:
                self._absorb(run, desired, elimination=0)
        run.logbook[-1]["target_size"] = run.demes[-1].size

    def _meets(self, individuals: Batch) -> Array:
        if not len(individuals):
            return np.zeros(0, dtype=bool)
        if callable(self.condition):
            meets = np.array(self.condition(individuals), dtype=bool)
        elif self.condition != "feasible" or "violation" not in individuals:
            meets = individuals[self.condition].astype(bool)
        else:
            meets = individuals.columns.get("feasible", np.ones(len(individuals))).astype(bool)
        if meets.shape != (len(individuals),):
            raise EvomedError(
                f"the condition gave the shape {meets.shape} for {len(individuals)} individuals"
            )
        return np.asarray(meets & (individuals.violation == 0))

    def _absorb(self, run: Run, candidates: Batch, elimination: float) -> None:
        target = run.demes[-1]
        members = target.population
        if len(candidates):
            wake_if_beaten(target, candidates)
            representation = run.algorithm.representation
            known = set(gene_keys(members.genes, representation)) if len(members) else set()
            new = {key: row for row, key in enumerate(gene_keys(candidates.genes, representation))}
            rows = [number for genes, number in new.items() if genes not in known]
            members = Batch.concat([members, candidates.take(rows)])
        survivors = len(members) - int(elimination * len(members))
        target.size = min(survivors, self.capacity or run.algorithm.population_size)
        target.population, target.generation = members.best(target.size), run.generation

    def _choose(self, run: Run, desired: Batch) -> None:
        earlier = run.state.get("best_desired", Batch())
        if len(best := Batch.concat([earlier, desired]).best()):
            run.state["best_desired"] = best
            # The choice of another observer, such as one made on validation rows, stands.
            keys = [
                gene_keys(each.genes, run.algorithm.representation) if len(each) else None
                for each in (run.chosen, earlier)
            ]
            if keys[0] in (None, keys[1]):
                run.chosen = best
