"""One-point crossover of trees, after Poli and Langdon."""

from dataclasses import dataclass
from typing import ClassVar

from evomed import Algorithm, Deme, hookimpl
from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel
from evomed_plugins.engine.random_streams import below
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.nodes import Workspace, locate, splice
from evomed_plugins.representations.trees.plugin import Trees


@dataclass(frozen=True)
class OnePointCrossover:
    """Replace a subtree of the first parent with the one at the same place in the second.

    The place lies below the root, in the region where both parents have the same shape. If no
    subtree there fits in type and size, the child is a copy of the first parent.
    """

    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    n_parents: ClassVar[int] = 2

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        return trees.build(
            cross_one_point, parents, deme.rng, algorithm.n_jobs, deme.population.genes
        )


@helper
def _list_common_places(mother: Array, father: Array, symbols: Array, places: Array) -> int:
    """List the pairs of positions at which the father's subtree is small enough."""
    count, hers, his = 0, 0, 0
    while hers < mother[0].size:
        places[count, 0], places[count, 1] = hers, his
        count += hers > 0 and mother[0].size + father[his].size <= len(mother) + mother[hers].size
        if symbols[mother[hers].symbol].arity == symbols[father[his].symbol].arity:
            hers, his = hers + 1, his + 1
        else:
            hers, his = hers + mother[hers].size, his + father[his].size
    return count


@kernel
def cross_one_point(
    out: Array, parents: Array, seeds: Array, grammar: Grammar, work: Workspace, population: Array
) -> None:
    places, symbols = work.pending, grammar.symbols
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        mother, father = population[parents[row, 0]], population[parents[row, 1]]
        donor, cut, start, ancestors = mother, 0, 0, 0
        for last in range(_list_common_places(mother, father, symbols, places) - 1, -1, -1):
            drawn = below(work.stream, last + 1)
            hers, his = places[drawn, 0], places[drawn, 1]
            wanted, depth = locate(mother, hers, grammar.argument_types, work.path)
            if symbols[father[his].symbol].fills >> wanted & 1:
                donor, cut, start, ancestors = father, hers, his, depth
                break
            places[drawn, 0], places[drawn, 1] = places[last, 0], places[last, 1]
        splice(out[row], mother, cut, donor, start, work.path[:ancestors], symbols)
