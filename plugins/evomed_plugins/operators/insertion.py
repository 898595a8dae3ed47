"""A mutation that builds on a subtree and keeps it."""

from dataclasses import dataclass
from typing import ClassVar

from evomed import Algorithm, Deme, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.engine.compilation import helper, kernel, signed
from evomed_plugins.engine.random_streams import below
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.growth import grow
from evomed_plugins.representations.trees.nodes import Workspace, copy_nodes, locate, splice
from evomed_plugins.representations.trees.plugin import Trees


@dataclass(frozen=True)
class InsertMutation:
    """Grow a branch of up to `size` nodes in a subtree's place, with the subtree as one leaf.

    So t may become sqrt(t), t + x or 1 / (t + 2). A tree with no room for that stays as it is.
    """

    size: int = 5
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        check_number("InsertMutation's size", self.size, 2, whole=True)

    @hookimpl
    def evomed_mutate(self, genes: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        return trees.build(_insert, genes, deme.rng, algorithm.n_jobs, int(self.size))


@helper
def _fitting_leaf(branch: Array, fills: int, grammar: Grammar, work: Workspace) -> int:
    chosen, fitting = 0, 0
    for position in range(1, branch[0].size):
        wanted, _ = locate(branch, position, grammar.argument_types, work.picks)
        if branch[position].size == 1 and fills >> wanted & 1:
            fitting += 1
            chosen = position if below(work.stream, fitting) == 0 else chosen
    return chosen


@kernel
def _insert(
    out: Array, genes: Array, seeds: Array, grammar: Grammar, work: Workspace, size: int
) -> None:
    first, symbols = signed(0), grammar.symbols
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        tree, child = genes[row], out[row]
        cut = below(work.stream, signed(tree[0].size))
        wanted, depth = locate(tree, cut, grammar.argument_types, work.path)
        room = min(size, len(tree) - tree[0].size + 1)
        height = grammar.max_depth - depth - tree[cut].height + 1
        leaf = 0
        if room > 1 and grammar.smallest[wanted, height] <= room:
            grow(child, wanted, height, 2 + below(work.stream, room - 1), grammar, work)
            leaf = _fitting_leaf(child, symbols[tree[cut].symbol].fills, grammar, work)
        if not leaf:
            copy_nodes(child, first, tree, first, len(tree))
            continue
        _, below_cut = locate(child, leaf, grammar.argument_types, work.picks)
        splice(work.branch, child, leaf, tree, cut, work.picks[:below_cut], symbols)
        splice(child, tree, cut, work.branch, first, work.path[:depth], symbols)
