"""One compiled pass in place of a call to each tree operator of a list, with the same result.

In a small generation an operator has a handful of children, and costs less than calling it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evomed import Algorithm, Deme
from evomed.batch import Array
from evomed_plugins.engine.compilation import kernel
from evomed_plugins.operators.node_mutations import GrowMutation, PointMutation, exchange, regrow
from evomed_plugins.operators.one_point import OnePointCrossover, cross_one_point
from evomed_plugins.operators.tree_crossover import TypedCrossover, cross_subtrees
from evomed_plugins.operators.uniform_tree import (
    DONORS,
    PROPORTIONAL,
    UniformTreeCrossover,
    cross_uniformly,
)
from evomed_plugins.selection.parents import roulette_weights

OTHER, ONE_POINT, SUBTREES, UNIFORM, POINT, GROW = range(6)
ENTRY = np.dtype([("kind", "i8"), ("setting", "f8"), ("n_parents", "i8")])


def _entry(operator: Any) -> tuple[int, float, int]:
    # A subclass may have a hook of its own.
    kind = type(operator)
    if kind is OnePointCrossover:
        return ONE_POINT, 0, 2
    if kind is TypedCrossover and operator.rate == 1:
        return SUBTREES, operator.inner_share, 2
    if kind is UniformTreeCrossover:
        return UNIFORM, DONORS.index(operator.donor), operator.n_parents
    if kind in (PointMutation, GrowMutation):
        return POINT if kind is PointMutation else GROW, operator.hits, 0
    return OTHER, 0, 0


class Fused:
    """Stands in for the operators that it `covers`. A column says which one each child has."""

    def __init__(self, operators: Sequence[Any]) -> None:
        self.table = np.array([*map(_entry, operators)], ENTRY)
        self.covers: list[bool] = (self.table["kind"] != OTHER).tolist()

    def evomed_cross(
        self, parents: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Any:
        trees, cost = algorithm.representation, deme.population.cost[:, 0]
        given = self.table, columns["crossover"], parents, deme.population.genes
        merits = roulette_weights(cost), -cost

        def cross(*own: Any) -> None:
            stack = np.empty((trees.max_length + 1, parents.shape[1] + 1), np.int64)
            _cross(*own, (*given, *merits), stack)  # type: ignore[call-arg]

        return trees.build(cross, np.arange(len(parents)), deme.rng, algorithm.n_jobs)

    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Any:
        given, rows = (self.table, columns["mutation"], genes), np.arange(len(genes))
        return algorithm.representation.build(_mutate, rows, deme.rng, algorithm.n_jobs, given)


@kernel
def _cross(
    out: Array, rows: Array, seeds: Array, grammar: Any, work: Any, given: Any, stack: Array
) -> None:
    table, used, parents, population, wheel, merits = given
    for at, row in enumerate(rows):
        entry, child, seed = table[used[row]], out[at : at + 1], seeds[at : at + 1]
        family = parents[row : row + 1, : entry.n_parents]
        if entry.kind == ONE_POINT:
            cross_one_point(child, family, seed, grammar, work, population)
        elif entry.kind == SUBTREES:
            cross_subtrees(child, family, seed, grammar, work, population, entry.setting)
        else:
            rule = int(entry.setting)
            merit = wheel if rule == PROPORTIONAL else merits
            cross_uniformly(child, family, seed, grammar, work, population, merit, rule, stack)


@kernel
def _mutate(out: Array, rows: Array, seeds: Array, grammar: Any, work: Any, given: Any) -> None:
    table, used, genes = given
    for at, row in enumerate(rows):
        entry, child, seed = table[used[row]], out[at : at + 1], seeds[at : at + 1]
        if entry.kind == POINT:
            exchange(child, genes[row : row + 1], seed, grammar, work, entry.setting)
        else:
            regrow(child, genes[row : row + 1], seed, grammar, work, entry.setting)
