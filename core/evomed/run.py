"""The changing side of a run, and what it leaves behind."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import fmean
from typing import Any

import moocore
import numpy as np
from deap.tools import Logbook

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch
from evomed.deme import Deme
from evomed.epoch import Epoch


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
        The one individual of least cost so far.
    chosen : Batch
        An individual that an observer wants returned in its place; else empty.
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

    def account_for(self, epochs: Sequence[Epoch]) -> None:
        """Take in the best individuals, and log each generation over all demes."""
        self.best = Batch.concat([self.best, *(epoch.best for epoch in epochs)]).best()
        for step in zip_longest(*(epoch.records for epoch in epochs)):
            bred = {epoch.deme for epoch, record in zip(epochs, step, strict=True) if record}
            resting = [d.population.cost for d in self.demes if d not in bred and len(d.population)]
            self._log([record for record in step if record], resting)

    def _log(self, records: list[dict[str, Any]], resting: list[Array]) -> None:
        evaluations = sum(record.pop("evals") for record in records)
        self.evaluations += evaluations
        cost = np.concatenate([record.pop("cost") for record in records] + resting)
        best, median = self.algorithm.as_fitness(np.stack([cost.min(0), _median(cost)]))
        names = dict.fromkeys(name for record in records for name in record)
        self.logbook.record(
            gen=len(self.logbook),
            evals=evaluations,
            total_evals=self.evaluations,
            best=_plain(best),
            median=_plain(median),
            **{name: fmean([r[name] for r in records if name in r]) for name in names},
        )


def dense_ranks(cost: Array) -> Array:
    """Costs in the same order in each objective, but finite, as Pareto sorting needs them."""
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in cost.T])


def _median(cost: Array) -> Array:
    # The lower middle value: a mean of two would be NaN between infinities.
    return np.asarray(np.sort(cost, axis=0)[(len(cost) - 1) // 2])


def _plain(objectives: Array) -> Any:
    return objectives.item() if objectives.size == 1 else objectives.tolist()


@dataclass(frozen=True, eq=False)
class Result:
    """What `evolve` returns.

    Attributes
    ----------
    winner : Batch
        The one individual of least cost (in the first objective), or the one that an
        observer chose, with all its columns.
    population : Batch
        The last individuals of all demes.
    logbook : deap.tools.Logbook
        One row a generation, the last one included even if it was cut short.
    stop_reason : str
        "generations", "evaluations", "time", "stalled", "interrupted", or an observer's.
    """

    algorithm: Algorithm = field(repr=False)
    winner: Batch
    population: Batch
    demes: list[Deme] = field(repr=False)
    logbook: Logbook = field(repr=False)
    state: dict[str, Any] = field(repr=False)
    n_evaluations: int
    stop_reason: str

    @property
    def best(self) -> Any:
        """The winner as the representation decodes it, such as a `gp.PrimitiveTree`."""
        return self.decode(self.winner.genes[0])

    @property
    def best_fitness(self) -> Any:
        """The winner's fitness: a number, or a list with one for each objective."""
        return _plain(self.algorithm.as_fitness(self.winner.cost[0]))

    @property
    def front(self) -> Batch:
        """The last individuals that no other dominates, one for each distinct cost."""
        if self.winner.cost.shape[1] == 1:
            return self.population.best()
        front = self.population.take(moocore.is_nondominated(dense_ranks(self.population.cost)))
        return front.best(len(front))

    @property
    def front_fitness(self) -> Array:
        """The front's fitness, of shape (individuals, objectives)."""
        return self.algorithm.as_fitness(self.front.cost)

    def decode(self, genes: Array) -> Any:
        """One row of genes as the representation's own kind of individual."""
        representation = self.algorithm.representation
        return representation.decode(genes) if hasattr(representation, "decode") else genes
