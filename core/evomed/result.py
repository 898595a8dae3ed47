"""What a run leaves behind."""

from dataclasses import dataclass, field
from typing import Any

import moocore
import numpy as np
from deap.tools import Logbook

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch
from evomed.catalogue import catalogue
from evomed.deme import Deme
from evomed.run import Run, plain

FINAL_EVALUATION = "final-evaluation"


@dataclass(frozen=True, eq=False)
class Result:
    """What `evolve` returns.

    Attributes
    ----------
    winner : Batch
        The best individual, as `Batch.best` orders them, or the one that an observer chose,
        with all its columns.
    finalists : Batch
        The last individuals or, if the fitness is noisy, the best of them evaluated afresh.
    population : Batch
        The last individuals of all demes.
    logbook : deap.tools.Logbook
        One row a generation, the last one included even if it was cut short.
    stop_reason : str
        "generations", "evaluations", "time", "stalled", "interrupted", or an observer's;
        "running" if the run goes on.
    """

    algorithm: Algorithm = field(repr=False)
    winner: Batch
    population: Batch
    demes: list[Deme] = field(repr=False)
    logbook: Logbook = field(repr=False)
    state: dict[str, Any] = field(repr=False)
    n_evaluations: int
    stop_reason: str
    finalists: Batch = field(repr=False)

    @classmethod
    def of(cls, run: Run) -> "Result":
        """The result of a run so far."""
        result = cls(
            algorithm=run.algorithm,
            winner=run.chosen if len(run.chosen) else run.best,
            population=(population := run.population),
            demes=run.demes,
            logbook=run.logbook,
            state=run.state,
            n_evaluations=run.evaluations,
            stop_reason=run.stop_reason or "running",
            finalists=population,
        )
        # Under noise, or on changing cases, the least cost of a run is only the luckiest.
        declared = run.algorithm.declared("evaluate", "noisy", False)
        noisy = np.any(population.columns.get("noisy", declared))
        if (noisy or "resample" in run.algorithm.owners) and run.stop_reason != "interrupted":
            result = catalogue().component(FINAL_EVALUATION)(result, run, noisy)
        return result

    @property
    def feasible(self) -> bool:
        """Whether the winner meets the constraints."""
        return bool(self.winner.violation[0] == 0)

    @property
    def best(self) -> Any:
        """The winner as the representation decodes it, such as a `gp.PrimitiveTree`."""
        return self.decode(self.winner.genes[0])

    @property
    def best_fitness(self) -> Any:
        """The winner's fitness: a number, or a list with one for each objective."""
        return plain(self.algorithm.as_fitness(self.winner.cost[0]))

    @property
    def front(self) -> Batch:
        """The feasible finalists that no other dominates, one for each distinct cost."""
        return pareto_front(self.finalists)

    @property
    def front_fitness(self) -> Array:
        """The front's fitness, of shape (individuals, objectives)."""
        return self.algorithm.as_fitness(self.front.cost)

    def decode(self, genes: Array) -> Any:
        """One row of genes as the representation's own kind of individual."""
        representation = self.algorithm.representation
        if decode_fitted := self.algorithm.declared("evaluate", "decode_fitted", None):
            return decode_fitted(representation, genes)
        return representation.decode(genes) if hasattr(representation, "decode") else genes


def pareto_front(individuals: Batch) -> Batch:
    """The feasible individuals that no other dominates, one for each distinct cost, in order."""
    feasible = individuals.take(individuals.violation == 0)
    if not len(feasible) or feasible.cost.shape[1] == 1:
        return feasible.best()
    front = feasible.take(moocore.is_nondominated(dense_ranks(feasible.cost)))
    return front.best(len(front))


def dense_ranks(cost: Array) -> Array:
    """Costs in the same order in each objective, but finite, as Pareto sorting needs them."""
    if np.isfinite(cost).all():
        return cost
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in cost.T])
