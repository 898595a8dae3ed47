"""The tree representation, and its conversion to and from DEAP's trees."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from threading import get_ident
from typing import Any, ClassVar

import numpy as np
from deap import gp

from evomed import Algorithm, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.engine.threads import in_threads
from evomed_plugins.representations.trees.grammar import (
    POOL,
    Grammar,
    build_grammar,
    draw_pool,
    is_ephemeral,
    labels_of,
    list_symbols,
)
from evomed_plugins.representations.trees.growth import grow_trees
from evomed_plugins.representations.trees.nodes import NODE, Workspace
from evomed_plugins.representations.trees.terminals import WeightedVariable

MAX_DEPTH, MAX_LENGTH = 90, 10_000
SECONDS_PER_NODE = 3e-9
KEPT_BYTES = 2**24


@dataclass(frozen=True, eq=False)
class Trees:
    """Typed trees over a DEAP primitive set.

    Parameters
    ----------
    max_depth : int
        The most levels; a lone leaf has one, so DEAP's `height` is one less.
    max_length : int
        The most nodes. A weighted variable is one.
    initial_length : int, optional
        First trees aim at sizes spread evenly up to this; by default `max_length`.
    """

    primitives: gp.PrimitiveSetTyped
    max_depth: int = 8
    max_length: int = 50
    initial_length: int | None = None
    encoding: ClassVar[str] = "tree"

    def __post_init__(self) -> None:
        if not isinstance(self.primitives, gp.PrimitiveSetTyped):
            raise EvomedError(f"Trees needs a DEAP primitive set, not {self.primitives!r}")
        check_number("max_depth", self.max_depth, 1, MAX_DEPTH, whole=True)
        check_number("max_length", self.max_length, 1, MAX_LENGTH, whole=True)
        if self.initial_length is not None:
            check_number("initial_length", self.initial_length, 1, self.max_length, whole=True)
        if self.grammar.smallest[0, self.max_depth] > self.max_length:
            raise EvomedError(
                f"the primitive set has no tree of type {self.primitives.ret.__name__} within "
                f"max_depth={self.max_depth} and max_length={self.max_length}"
            )

    @cached_property
    def grammar(self) -> Grammar:
        return build_grammar(self.primitives, self.max_depth)

    @cached_property
    def symbols(self) -> list[Any]:
        """DEAP's primitive, terminal or ephemeral class for each symbol number."""
        return list_symbols(self.primitives)[: len(self.grammar.symbols)]

    @cached_property
    def labels(self) -> dict[int, list[Any]]:
        """The values of each ephemeral constant that is not a number, by its symbol's number."""
        described = self.grammar.symbols
        pooled = np.flatnonzero((described["source"] == POOL) & ~described["tunable"]).tolist()
        found = {number: labels_of(draw_pool(self.symbols[number], number)) for number in pooled}
        return {number: list(labels.values()) for number, labels in found.items() if labels}

    @hookimpl
    def evomed_populate(self, count: int, deme: Deme, algorithm: Algorithm) -> Array:
        # Once it has freed a block this large, glibc keeps the memory of smaller ones. Otherwise
        # each batch's genes go back to the system, and getting them again is a tenth of a run.
        np.empty(KEPT_BYTES, np.uint8)
        longest = self.initial_length or self.max_length
        sizes = deme.rng.integers(1, longest, size=count, endpoint=True)
        return self.build(grow_trees, sizes, deme.rng, algorithm.n_jobs)

    def build(
        self,
        make: Callable[..., None],
        given: Array,
        rng: np.random.Generator,
        n_jobs: int,
        *shared: Any,
    ) -> Array:
        """Make one tree for each row of `given`, in threads.

        `make` is a kernel that takes (out, given, seeds, grammar, workspace, *shared).
        """
        out = np.empty((len(given), self.max_length), NODE)
        given, seeds = np.ascontiguousarray(given), rng.bit_generator.random_raw(len(given))

        def work(rows: slice) -> None:
            space = Workspace.for_trees(self.max_length, get_ident())
            make(out[rows], given[rows], seeds[rows], self.grammar, space, *shared)

        in_threads(work, len(given), n_jobs, self.max_length * SECONDS_PER_NODE)
        return out

    def sizes(self, genes: Array) -> Array:
        """Each tree's number of nodes."""
        return genes["size"][:, 0]

    def decode(self, genes: Array) -> gp.PrimitiveTree:
        """One row of genes as a DEAP tree."""
        return self.decode_all(genes[None])[0]

    def decode_all(self, genes: Array) -> list[gp.PrimitiveTree]:
        """Each row as a DEAP tree."""
        sizes = self.sizes(genes)
        used = np.arange(genes.shape[1]) < sizes[:, None]
        numbers, values = genes["symbol"][used], genes["value"][used]
        nodes = np.fromiter(self.symbols, object)[numbers]
        valued = np.array(self._has_value)[numbers]
        leaves = map(self._leaf, numbers[valued].tolist(), values[valued].tolist())
        nodes[valued] = np.fromiter(leaves, object)
        listed, ends = nodes.tolist(), [0, *sizes.cumsum().tolist()]
        return [gp.PrimitiveTree(listed[start:end]) for start, end in pairwise(ends)]

    def _leaf(self, number: int, value: float) -> gp.Terminal:
        node = self.symbols[number]
        if isinstance(node, WeightedVariable):
            return WeightedVariable(node.name, node.ret, value)
        # Calling the class would draw from the global generator.
        node = node.__new__(node)
        if number in self.labels:
            node.value = self.labels[number][int(value)]
            return node
        whole = value.is_integer() and not self._tunable[number]
        node.value = (bool if node.ret is bool else int)(value) if whole else value
        return node

    def encode(self, trees: Iterable[gp.PrimitiveTree]) -> Array:
        """Genes for DEAP trees. Refuses a tree that breaks the set's types or the caps."""
        listed = list(trees)
        genes = np.zeros((len(listed), self.max_length), NODE)
        for row, tree in zip(genes, listed, strict=True):
            if len(tree) > self.max_length:
                raise EvomedError(f"a tree has {len(tree)} nodes; max_length is {self.max_length}")
            self._encode(tree, row)
        return genes

    def _encode(self, tree: gp.PrimitiveTree, row: Array) -> None:
        done: list[tuple[type, int, int]] = []
        nodes, symbols, plain = [], self.symbols, self._plain
        for node in reversed(tree):
            number, value = plain.get(node.name) or self._identify(node)
            symbol, size, height = symbols[number], 1, 1
            for required in getattr(symbol, "args", ()):
                if not done or not issubclass(done[-1][0], required):
                    raise EvomedError(f"{symbol.name} has arguments of the wrong number or type")
                _, child_size, child_height = done.pop()
                size += child_size
                if child_height >= height:
                    height = child_height + 1
            nodes.append((value, number, size, height))
            done.append((symbol.ret, size, height))
        row[: len(nodes)] = nodes[::-1]
        if len(done) != 1 or not issubclass(done[0][0], self.primitives.ret):
            raise EvomedError(f"the nodes are not one tree of type {self.primitives.ret.__name__}")
        if done[0][2] > self.max_depth:
            raise EvomedError(f"a tree has {done[0][2]} levels; max_depth is {self.max_depth}")

    def _identify(self, node: Any) -> tuple[int, float]:
        """A DEAP node's symbol number and value."""
        number = self._numbers.get(node.name)
        if number is not None and number in self.labels:
            if node.value not in self.labels[number]:
                raise EvomedError(
                    f"the constant {node.name!r} is {node.value!r}, which is too rare for Trees "
                    "to know; from_toolbox takes any value"
                )
            return number, self.labels[number].index(node.value)
        if number is not None and type(node) is self.symbols[number]:
            return number, node.value
        if number is None and isinstance(getattr(node, "value", None), int | float):
            # A literal number, as DEAP's from_string makes them.
            constants = (
                n for n, s in enumerate(self.symbols) if is_ephemeral(s) and s.ret is node.ret
            )
            number = next(constants, None)
        if number is None:
            raise EvomedError(f"{node.name!r} is not in the primitive set")
        if is_ephemeral(self.symbols[number]):
            return number, node.value
        if isinstance(self.symbols[number], WeightedVariable):
            return number, getattr(node, "weight", 1.0)
        return number, 0.0

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol.name: number for number, symbol in enumerate(self.symbols)}

    @cached_property
    def _tunable(self) -> list[bool]:
        return list(self.grammar.symbols["tunable"].tolist())

    @cached_property
    def _has_value(self) -> list[bool]:
        return [is_ephemeral(s) or isinstance(s, WeightedVariable) for s in self.symbols]

    @cached_property
    def _plain(self) -> dict[str, tuple[int, float]]:
        """What `_identify` gives for the symbols without a value, by name."""
        return {name: (n, 0.0) for name, n in self._numbers.items() if not self._has_value[n]}
