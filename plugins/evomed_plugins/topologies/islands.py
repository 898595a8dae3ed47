"""Islands that evolve apart and exchange their best individuals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Algorithm, Array, Batch, Deme, EvomedError, Run, check_number, hookimpl
from evomed_plugins.selection.pareto import best_first

Plans = list[tuple[int, dict[str, Any]]]


def even_sizes(total: int, count: int) -> list[int]:
    """The sizes of `count` demes that share `total` individuals."""
    if total < 2 * count:
        raise EvomedError(
            f"{count} demes need a population_size of at least {2 * count}, not {total}: "
            "it is the total over all of them"
        )
    return [total // count + (number < total % count) for number in range(count)]


def wake_if_beaten(deme: Deme, newcomers: Batch) -> None:
    """Only a better newcomer wakes a stalled deme, or a run could never end by stalling."""
    if deme.stalled and len(newcomers):
        cost, count = Batch.concat([newcomers, deme.population]).penalised_cost, len(newcomers)
        deme.stalled = not (cost[:count].min(0) < cost[count:].min(0, initial=np.inf)).any()


class Islands:
    """A ring of islands. A subclass has the three settings below, and may have other routes."""

    islands: int
    rate: float
    interval: int

    def routes(self) -> Sequence[Sequence[int]]:
        """Pairs of island numbers: (from, to)."""
        return [(island, (island + 1) % self.islands) for island in range(self.islands)]

    def __post_init__(self) -> None:
        check_number("islands", self.islands, 1, whole=True)
        check_number(f"{type(self).__name__}'s rate", self.rate, 0, 1)
        check_number("interval", self.interval, 1, whole=True)

    @hookimpl
    def evomed_setup(self, algorithm: Algorithm) -> Plans:
        return [(size, {}) for size in even_sizes(algorithm.population_size, self.islands)]

    @hookimpl
    def evomed_migrate(self, demes: list[Deme], run: Run) -> list[Deme]:
        self.exchange(demes)
        return demes

    def emigrants(self, island: Deme) -> Array:
        """The rows that an island sends copies of."""
        count = math.ceil(round(self.rate * len(island.population), 9))
        return best_first(island.population)[:count]

    def exchange(self, islands: Sequence[Deme]) -> None:
        """Put arrivals in the places of each island's worst, up to half of its size."""
        leaving = [island.population.take(self.emigrants(island)) for island in islands]
        arriving: list[list[Batch]] = [[] for _ in islands]
        for source, destination in self.routes():
            if source != destination:
                arriving[destination].append(leaving[source])
        for island, batches in zip(islands, arriving, strict=True):
            if len(arrivals := Batch.concat(batches)):
                natives = island.population
                arrivals = arrivals.take(best_first(arrivals)[: len(natives) // 2])
                staying = np.sort(best_first(natives)[: len(natives) - len(arrivals)])
                wake_if_beaten(island, arrivals)
                island.population = Batch.concat([natives.take(staying), arrivals])


@dataclass(frozen=True)
class Ring(Islands):
    """Islands that each send copies of their best to the next.

    Parameters
    ----------
    rate : float
        The share of an island that it sends. Arrivals replace the worst, up to half an island.
    interval : int
        The generations between two migrations.
    """

    islands: int = 4
    rate: float = 0.1
    interval: int = 10


@dataclass(frozen=True)
class FullyConnected(Ring):
    """Islands that each send copies of their best to all the others. The settings are `Ring`'s."""

    def routes(self) -> Sequence[Sequence[int]]:
        return list(np.ndindex(self.islands, self.islands))


@dataclass(frozen=True)
class Graph(Islands):
    """Islands that send copies of their best along the edges of a graph.

    Parameters
    ----------
    edges : pairs of island numbers, from 0
        Migrants go both ways, or only from the first to the second if `directed`.
    rate, interval
        As for `Ring`.
    """

    edges: Sequence[Sequence[int]]
    directed: bool = False
    rate: float = 0.1
    interval: int = 10

    def __post_init__(self) -> None:
        edges = np.array(list(self.edges) if np.iterable(self.edges) else [], dtype=object)
        if edges.shape[1:] != (2,) or not all(
            isinstance(end, int | np.integer) and end >= 0 for end in edges.flat
        ):
            raise EvomedError(
                "edges must be pairs of island numbers, such as [(0, 1), (1, 2)], "
                f"not {self.edges!r}"
            )
        object.__setattr__(self, "edges", tuple((int(a), int(b)) for a, b in edges))
        object.__setattr__(self, "islands", int(edges.max()) + 1)
        super().__post_init__()

    def routes(self) -> Sequence[Sequence[int]]:
        back = [] if self.directed else [(b, a) for a, b in self.edges]
        return list(dict.fromkeys([*self.edges, *back]))
