"""Subtree crossover."""

from dataclasses import dataclass
from typing import ClassVar

from evomed import Algorithm, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.engine.compilation import helper, kernel, unsigned
from evomed_plugins.engine.random_streams import below, uniform
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.nodes import Workspace, locate, pick_node, splice
from evomed_plugins.representations.trees.plugin import Trees


@dataclass(frozen=True)
class TypedCrossover:
    """Replace a subtree of the first parent with one of the second that fits in type and size.

    Both cuts fall on a function with probability `inner_share`, and else on a leaf. A share
    `rate` of the children are crossed, and the others copy their first parent.
    """

    inner_share: float = 0.9
    rate: float = 1.0
    accepts: ClassVar[tuple[str, ...]] = ("tree",)
    n_parents: ClassVar[int] = 2

    def __post_init__(self) -> None:
        check_number("inner_share", self.inner_share, 0, 1)
        check_number("TypedCrossover's rate", self.rate, 0, 1)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        shared = deme.population.genes, float(self.inner_share)
        children = trees.build(cross_subtrees, parents, deme.rng, algorithm.n_jobs, *shared)
        if self.rate < 1:
            copies = deme.rng.random(len(parents)) >= self.rate
            children[copies] = deme.population.genes[parents[copies, 0]]
        return children


@helper
def _list_branches(
    donor: Array, wanted: int, size: int, height: int, inner: bool, symbols: Array, picks: Array
) -> int:
    count = 0
    for position in range(donor[0].size):
        node = donor[unsigned(position)]
        fits = (node.size <= size) & (node.height <= height) & ((node.size > 1) == inner)
        picks[unsigned(count)] = position
        count += fits & (symbols[node.symbol].fills >> wanted)
    return count


@kernel
def cross_subtrees(
    out: Array,
    parents: Array,
    seeds: Array,
    grammar: Grammar,
    work: Workspace,
    population: Array,
    inner_share: float,
) -> None:
    stream, picks, path, symbols = work.stream, work.picks, work.path, grammar.symbols
    for row in range(len(out)):
        stream[0] = seeds[row]
        mother, father = population[parents[row, 0]], population[parents[row, 1]]
        cut = pick_node(mother, inner_share, stream, picks)
        wanted, depth = locate(mother, cut, grammar.argument_types, path)
        size, height = len(mother) - mother[0].size + mother[cut].size, grammar.max_depth - depth
        inner = uniform(stream) < inner_share
        count = _list_branches(father, wanted, size, height, inner, symbols, picks)
        if not count:
            count = _list_branches(father, wanted, size, height, not inner, symbols, picks)
        donor, start = (father, picks[below(stream, count)]) if count else (mother, cut)
        splice(out[row], mother, cut, donor, start, path[:depth], symbols)
