"""The changing side of a run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import fmean
from typing import Any

import numpy as np
from deap.tools import Logbook

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch, best_of
from evomed.deme import Deme
from evomed.epoch import Epoch, kept


@dataclass(eq=False)
class Run:
    """A run in progress, as `start`, `migrate` and `observe` see it.

    Attributes
    ----------
    rng : numpy.random.Generator
        For migration, and for the seeds of new demes' generators.
    state : dict
        Named plugin state, with the same kinds of value as a deme's.
    scratch : dict
        What a checkpoint need not hold, such as an open progress bar.
    best : Batch
        The best individual so far, as `Batch.best` orders them.
    chosen : Batch
        An individual that an observer wants returned in its place; else empty.
    told : list of Batch
        What `AskTell` has been told since the last epoch ended.
    """

    algorithm: Algorithm
    seed: int | None
    rng: np.random.Generator
    demes: list[Deme] = field(default_factory=list)
    logbook: Logbook = field(default_factory=Logbook)
    state: dict[str, Any] = field(default_factory=dict)
    scratch: dict[str, Any] = field(default_factory=dict)
    best: Batch = field(default_factory=Batch)
    chosen: Batch = field(default_factory=Batch)
    told: list[Batch] = field(default_factory=list)
    evaluations: int = 0
    stop_reason: str | None = None
    started: float = field(default_factory=time.time)

    @property
    def generation(self) -> int:
        """The number of the last generation; the first population is 0."""
        return len(self.logbook) - 1

    @property
    def population(self) -> Batch:
        """All demes' individuals."""
        return Batch.concat(deme.population for deme in self.demes)

    def record(self, epochs: Sequence[Epoch]) -> None:
        """Take in the best individuals, and log each generation over all demes."""
        for epoch in epochs:
            self.best = best_of(self.best, epoch.best)
        for step in zip_longest(*(epoch.records for epoch in epochs)):
            bred = {epoch.deme for epoch, record in zip(epochs, step, strict=True) if record}
            resting = [kept(self.algorithm, d.population) for d in self.demes if d not in bred]
            self._log([record for record in step if record], resting)

    def _log(self, records: list[dict[str, Any]], resting: list[Batch]) -> None:
        evaluations = sum(record.pop("evals") for record in records)
        self.evaluations += evaluations
        population = Batch.concat([record.pop("population") for record in records] + resting)
        children = [record.pop("children") for record in records if "children" in record]
        cost, constraints = population.cost, {}
        if "violation" in population:
            feasible = population.violation == 0
            cost = np.where(feasible[:, None], cost, np.inf)
            constraints["violation"] = float(population.violation.min())
            constraints["feasible"] = fmean(feasible)
        fitness = self.algorithm.as_fitness(np.sort(cost, axis=0))
        by_name: dict[str, list[float]] = {}
        for record in records:
            for name, value in record.items():
                by_name.setdefault(name, []).append(value)
        self.logbook.record(
            gen=len(self.logbook),
            evals=evaluations,
            total_evals=self.evaluations,
            best=plain(fitness[0]),
            # The lower middle value: a mean of two would be NaN between infinities.
            median=plain(fitness[(len(fitness) - 1) // 2]),
            **{name: fmean(values) for name, values in by_name.items()} | constraints,
        )
        if children:
            self.algorithm.hook.evomed_record(
                population=population, children=Batch.concat(children), run=self
            )


def plain(objectives: Array) -> Any:
    """A number, or a list with one for each objective."""
    return objectives.item() if objectives.size == 1 else objectives.tolist()
