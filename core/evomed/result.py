"""What a run leaves behind."""

from dataclasses import dataclass, field
from typing import Any

import moocore
import numpy as np
from deap.tools import Logbook

from evomed.algorithm import Algorithm
from evomed.batch import Array, Batch
from evomed.deme import Deme
from evomed.run import plain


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
        return plain(self.algorithm.as_fitness(self.winner.cost[0]))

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


def dense_ranks(cost: Array) -> Array:
    """Costs in the same order in each objective, but finite, as Pareto sorting needs them."""
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in cost.T])
