"""DEAP's selections, for parents or for survivors."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from deap import base

from evomed import Algorithm, Batch, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.deap_adapters.base import Adapter, decode_all, reproducibly
from evomed_plugins.selection.pareto import crowding_distances, fronts
from evomed_plugins.selection.pooled import PooledSurvival

# These read the raw fitness, whatever its direction and sign.
PROPORTIONAL = {"selRoulette", "selStochasticUniversalSampling"}


class _Candidate:
    """An individual with a fitness. Few selections read the genes, so they are decoded late."""

    def __init__(self, row: int, fitness: Any, source: tuple[Any, Array]) -> None:
        self.row, self.fitness, self._source = row, fitness, source

    @cached_property
    def _individual(self) -> Any:
        representation, genes = self._source
        return decode_all(representation, genes[self.row : self.row + 1])[0]

    def __len__(self) -> int:
        return len(self._individual)

    def __getitem__(self, index: Any) -> Any:
        return self._individual[index]


class _Fitness(base.Fitness):  # type: ignore[misc]
    def __gt__(self, other: "_Fitness") -> Any:
        # DEAP's takes two calls, and tournaments do little else.
        return self.wvalues > other.wvalues


@cache
def _fitness_class(weights: tuple[float, ...]) -> type:
    return type("Fitness", (_Fitness,), {"weights": weights})


def _candidates(individuals: Batch, algorithm: Algorithm) -> list[_Candidate]:
    cost, source = individuals.cost, (algorithm.representation, individuals.genes)
    kind: Any = _fitness_class(tuple(algorithm.as_fitness(-np.ones(cost.shape[1])).tolist()))
    candidates = []
    for row, weighted in enumerate(zip(*(-cost).T.tolist(), strict=True)):
        fitness = kind.__new__(kind)
        fitness.wvalues = weighted
        candidates.append(_Candidate(row, fitness, source))
    if cost.shape[1] > 1:
        distances = crowding_distances(cost, fronts(cost)).tolist()
        for candidate, distance in zip(candidates, distances, strict=True):
            candidate.fitness.crowding_dist = distance
    return candidates


@dataclass(frozen=True, eq=False)
class Selection(Adapter):
    """The base of adapters that pick individuals."""

    @property
    def arguments(self) -> int:
        return 1 if "k" in self.params else 2

    def pick(
        self, individuals: Batch, count: int, k: int, deme: Deme, algorithm: Algorithm
    ) -> Array:
        """At least `count` rows, from as many calls for `k` of them as that takes."""
        if self.name in PROPORTIONAL:
            fitness = algorithm.as_fitness(individuals.cost)[:, 0]
            if (individuals.cost[:, 0] > 0).any() or (fitness < 0).any() or not fitness.any():
                raise EvomedError(
                    f"{self.name} needs a positive fitness that is maximised; use Roulette()"
                )
        candidates = _candidates(individuals, algorithm)
        rows: list[int] = []
        with reproducibly(deme):
            while len(rows) < count:
                chosen = self.bound(list(candidates), *([] if "k" in self.params else [k]))
                if not len(chosen):
                    raise EvomedError(f"{self.name} selected nobody")
                rows += [candidate.row for candidate in chosen]
        return np.array(rows)


@dataclass(frozen=True, eq=False)
class DeapSelection(Selection):
    """Choose parents with a DEAP selection, asked for `k` at a time; by default a deme's worth."""

    @hookimpl
    def evomed_select(self, count: int, n_parents: int, deme: Deme, algorithm: Algorithm) -> Array:
        # As in DEAP's loops, a couple has two children: one with each as its first parent.
        families = -(-count // 2) if n_parents == 2 else count
        needed = families * n_parents
        rows = self.pick(deme.population, needed, len(deme.population), deme, algorithm)
        # Some selections return their choice sorted, which would pair like with like.
        parents = deme.rng.permutation(rows)[:needed].reshape(families, n_parents)
        if n_parents == 2:
            parents = np.hstack([parents, parents[:, ::-1]]).reshape(-1, 2)
        return parents[:count]


@dataclass(frozen=True, eq=False)
class DeapSurvival(Selection, PooledSurvival):
    """Let a DEAP selection choose the next population from parents and as many children."""

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        return self.pick(everyone, deme.size, deme.size, deme, algorithm)
