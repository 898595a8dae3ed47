"""DEAP's selections, for parents or for survivors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evomed import Algorithm, Array, Batch, Brood, Deme, EvomedError, Run, hookimpl
from evomed_plugins.deap_adapters.base import Adapter, decode_all, fitness_class, reproducibly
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
        row = genes[self.row : self.row + 1]
        return (
            row[0]
            if genes.dtype == object and row.ndim == 1 and hasattr(row[0], "fitness")
            else decode_all(representation, row)[0]
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._individual, name)

    def __iter__(self) -> Iterator[Any]:
        yield from self._individual

    def __len__(self) -> int:
        return len(self._individual)

    def __getitem__(self, index: Any) -> Any:
        return self._individual[index]


def candidates_of(individuals: Batch, cost: Array, algorithm: Algorithm) -> list[_Candidate]:
    """The individuals as DEAP's tools expect them, with these costs as their fitness."""
    source = algorithm.representation, individuals.genes
    kind: Any = fitness_class(tuple(algorithm.as_fitness(-np.ones(cost.shape[1])).tolist()))
    candidates = []
    for row, weighted in enumerate(zip(*(-cost).T.tolist(), strict=True)):
        fitness = kind.__new__(kind)
        fitness.wvalues = weighted
        candidates.append(_Candidate(row, fitness, source))
    if individuals.cost.shape[1] > 1 and cost.shape == individuals.cost.shape:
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

    @property
    def reads_cases(self) -> bool:
        return "lexicase" in self.name.lower()

    def pick(
        self, individuals: Batch, count: int, k: int, deme: Deme, algorithm: Algorithm
    ) -> Array:
        """At least `count` rows, from as many calls for `k` of them as that takes."""
        by_case = self.reads_cases and "cases" in individuals
        cost = (
            individuals.replace(cost=individuals["cases"]) if by_case else individuals
        ).penalised_cost
        if self.name in PROPORTIONAL:
            fitness = algorithm.as_fitness(cost)[:, 0]
            if (cost[:, 0] > 0).any() or (fitness < 0).any() or not fitness.any():
                raise EvomedError(
                    f"{self.name} needs a positive fitness that is maximised, and no "
                    "constraints; use Roulette()"
                )
        candidates = candidates_of(individuals, cost, algorithm)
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
        def choose(families: int) -> Array:
            needed, population = families * n_parents, deme.population
            rows = self.pick(population, needed, len(population), deme, algorithm)
            # Some selections return their choice sorted, which would pair like with like.
            return deme.rng.permutation(rows)[:needed].reshape(families, n_parents)

        return in_couples(choose, count, n_parents)


def in_couples(choose: Callable[[int], Array], count: int, n_parents: int) -> Array:
    """As in DEAP's loops, a couple has two children: one with each as its first parent."""
    if n_parents != 2:
        return choose(count)
    parents = choose(-(-count // 2))
    return np.hstack([parents, parents[:, ::-1]]).reshape(-1, 2)[:count]


@dataclass(frozen=True, eq=False)
class DeapSurvival(Selection, PooledSurvival):
    """Let a DEAP selection choose the next population from parents and `offspring` children.

    By default there is one child for each place. Unless `plus`, it chooses from children alone.
    """

    plus: bool = True

    def __post_init__(self) -> None:
        Selection.__post_init__(self)
        PooledSurvival.__post_init__(self)

    @hookimpl
    def evomed_start(self, run: Run) -> None:
        if not self.plus and (self.offspring or math.inf) < run.algorithm.population_size:
            raise EvomedError("to choose from children alone, λ must be at least population_size")

    def candidates(self, brood: Brood, deme: Deme) -> Batch:
        return super().candidates(brood, deme) if self.plus else brood.children()

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        return self.pick(everyone, deme.size, deme.size, deme, algorithm)
