"""Mutations that hit each node of a tree independently."""

from dataclasses import dataclass
from typing import ClassVar

from evomed import Algorithm, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed_plugins.engine.compilation import kernel, signed
from evomed_plugins.engine.random_streams import below, uniform
from evomed_plugins.operators.tree_mutation import change_symbol
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.growth import grow
from evomed_plugins.representations.trees.nodes import Workspace, copy_nodes, locate, measure, pad
from evomed_plugins.representations.trees.plugin import Trees

LEVELS = {"low": 0.25, "medium": 1.0, "high": 4.0}


@dataclass(frozen=True)
class NodeMutation:
    """The base of mutations that hit each of a tree's L nodes with the chance `level` ÷ L."""

    level: str | float = "medium"
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        if not isinstance(self.level, str):
            check_number(f"{type(self).__name__}'s level", self.level, 0)
        elif self.level not in LEVELS:
            hint = suggestion(self.level, LEVELS)
            raise EvomedError(f"no level of mutation is called {self.level!r}; {hint}")

    @property
    def hits(self) -> float:
        """How many nodes of a tree are hit on average."""
        return LEVELS[self.level] if isinstance(self.level, str) else float(self.level)


@dataclass(frozen=True)
class PointMutation(NodeMutation):
    """Exchange nodes for others that fit their places, keeping the tree's shape.

    `level` is the mean number of nodes hit: "low" (0.25), "medium" (1), "high" (4) or a number.
    """

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        return trees.build(exchange, genes, deme.rng, algorithm.n_jobs, self.hits)


@dataclass(frozen=True)
class GrowMutation(NodeMutation):
    """Replace subtrees of n nodes with random ones of up to 2n + 1.

    `level` is the mean number of nodes hit: "low" (0.25), "medium" (1), "high" (4) or a number.
    """

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        return trees.build(regrow, genes, deme.rng, algorithm.n_jobs, self.hits)


@kernel
def exchange(
    out: Array, genes: Array, seeds: Array, grammar: Grammar, work: Workspace, hits: float
) -> None:
    first = signed(0)
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        child, size = out[row], signed(genes[row, 0].size)
        copy_nodes(child, first, genes[row], first, len(child))
        for position in range(size):
            if uniform(work.stream) * size < hits:
                change_symbol(child, position, grammar, work)


@kernel
def regrow(
    out: Array, genes: Array, seeds: Array, grammar: Grammar, work: Workspace, hits: float
) -> None:
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        tree, child, size = genes[row], out[row], signed(genes[row, 0].size)
        read, length = signed(0), signed(0)
        while read < size:
            if uniform(work.stream) * size >= hits:
                child[length] = tree[read]
                read, length = read + 1, length + 1
                continue
            wanted, depth = locate(tree, read, grammar.argument_types, work.path)
            old = signed(tree[read].size)
            read += old
            room = min(2 * old + 1, len(child) - length - (size - read))
            height, new = grammar.max_depth - depth, 1 + below(work.stream, room)
            grow(child[length:], wanted, height, new, grammar, work)
            length += child[length].size
        pad(child, length)
        for position in range(length - 1, -1, -1):
            measure(child, position, grammar.symbols[child[position].symbol].arity)
