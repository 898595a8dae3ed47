"""The six mutations of offspring-selection GP, as HeuristicLab has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed_plugins.engine.compilation import helper, kernel, signed
from evomed_plugins.engine.random_streams import below, normal, uniform
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.growth import draw_leaf, grow
from evomed_plugins.representations.trees.nodes import (
    Workspace,
    copy_nodes,
    locate,
    pick_node,
    splice,
)
from evomed_plugins.representations.trees.plugin import Trees

KINDS = ("shake_one", "shake_all", "change_symbol", "replace", "delete", "promote")
SHAKE_ONE, SHAKE_ALL, CHANGE_SYMBOL, REPLACE, DELETE, PROMOTE = range(len(KINDS))
MAX_NEW_BRANCH = 15


@dataclass(frozen=True)
class TreeMutation:
    """Mutate a share of the children, each in one way drawn from `kinds`.

    "shake_one" and "shake_all" nudge weights and constants, "change_symbol" exchanges one
    node, "replace" grows a subtree anew, "delete" shrinks one to the smallest of its type,
    and "promote" puts a child in its parent's place.
    """

    rate: float = 0.1
    kinds: Sequence[str] = KINDS
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        check_number("TreeMutation's rate", self.rate, 0, 1)
        for kind in self.kinds or [""]:
            if kind not in KINDS:
                raise EvomedError(f"no mutation is called {kind!r}; {suggestion(kind, KINDS)}")

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        kinds = np.array([KINDS.index(kind) for kind in self.kinds])
        return trees.build(_mutate, genes, deme.rng, algorithm.n_jobs, float(self.rate), kinds)


@helper
def shake(tree: Array, position: int, stream: Array) -> None:
    """Nudge a value by 1% to 100% of itself, so that both coarse and fine steps occur."""
    step = max(abs(tree[position].value), 0.1) * 0.01 ** uniform(stream)
    tree[position].value += step * normal(stream)


@helper
def change_symbol(tree: Array, position: int, grammar: Grammar, work: Workspace) -> None:
    """Exchange a node for another that fits its place and its children."""
    wanted, _ = locate(tree, position, grammar.argument_types, work.path)
    old = tree[position].symbol
    arity, fitting = grammar.symbols[old].arity, 0
    if arity == 0:
        draw_leaf(tree, position, wanted, grammar, work.stream)
        return
    for new in grammar.functions:
        fits = new != old and grammar.symbols[new].arity == arity
        fits &= (grammar.symbols[new].fills >> wanted & 1) == 1
        child = position + 1
        for argument in range(arity if fits else 0):
            required = grammar.argument_types[new, argument]
            fits &= (grammar.symbols[tree[child].symbol].fills >> required & 1) == 1
            child += tree[child].size
        fitting += fits
        if fits and below(work.stream, fitting) == 0:
            tree[position].symbol = new


@helper
def _shake_values(tree: Array, every: bool, symbols: Array, work: Workspace) -> None:
    count = 0
    for position in range(tree[0].size):
        work.picks[count] = position
        count += symbols[tree[position].symbol].tunable
    chosen = below(work.stream, count)
    for index in range(count):
        if every or index == chosen:
            shake(tree, work.picks[index], work.stream)


@helper
def _reshape(out: Array, tree: Array, kind: int, grammar: Grammar, work: Workspace) -> None:
    stream = work.stream
    cut = pick_node(tree, 0.5 if kind == REPLACE else 1.0, stream, work.picks)
    wanted, depth = locate(tree, cut, grammar.argument_types, work.path)
    donor, start = work.branch, 0
    if kind == PROMOTE:
        donor, start, fitting, child = tree, cut, 0, cut + 1
        while child < cut + tree[cut].size:
            if grammar.symbols[tree[child].symbol].fills >> wanted & 1:
                fitting += 1
                if below(stream, fitting) == 0:
                    start = child
            child += tree[child].size
    else:
        room = min(len(tree) - tree[0].size + tree[cut].size, MAX_NEW_BRANCH)
        size = 1 + below(stream, room) if kind == REPLACE else 1
        grow(donor, wanted, grammar.max_depth - depth, size, grammar, work)
    splice(out, tree, cut, donor, start, work.path[:depth], grammar.symbols)


@kernel
def _mutate(
    out: Array,
    genes: Array,
    seeds: Array,
    grammar: Grammar,
    work: Workspace,
    rate: float,
    kinds: Array,
) -> None:
    stream, first = work.stream, signed(0)
    for row in range(len(out)):
        stream[0] = seeds[row]
        tree, child = genes[row], out[row]
        copy_nodes(child, first, tree, first, len(tree))
        if uniform(stream) >= rate:
            continue
        kind = kinds[below(stream, len(kinds))]
        if kind in (SHAKE_ONE, SHAKE_ALL):
            _shake_values(child, kind == SHAKE_ALL, grammar.symbols, work)
        elif kind == CHANGE_SYMBOL:
            change_symbol(child, below(stream, int(tree[0].size)), grammar, work)
        else:
            _reshape(child, tree, kind, grammar, work)
