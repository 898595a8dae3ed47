"""The modified uniform crossover of self-configuring GP."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Deme, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number, suggestion
from evomed_plugins.engine.compilation import helper, kernel, signed
from evomed_plugins.engine.random_streams import below, uniform
from evomed_plugins.representations.trees.grammar import Grammar
from evomed_plugins.representations.trees.nodes import Workspace, copy_nodes, measure, pad
from evomed_plugins.representations.trees.plugin import Trees
from evomed_plugins.selection.parents import roulette_weights

DONORS = ("equal", "proportional", "rank", "tournament")
EQUAL, PROPORTIONAL, RANK, TOURNAMENT = range(len(DONORS))
MAX_PARENTS = 100
ABSENT = -1
# Parents that all lie at the roulette wheel's zero have equal chances.
MIN_WEIGHT = 1e-12


@dataclass(frozen=True)
class UniformTreeCrossover:
    """From the root down, take each node from one of the parents that have a node there.

    The arguments of nodes of equal arity compete by position. Otherwise they are paired at
    random, one to one, so exp(x) and y + z give y + z, x + z, y + x, exp(x), exp(y) or exp(z).
    A node competes only where it fits in type and its subtree fits in size.

    Parameters
    ----------
    donor : {"equal", "proportional", "rank", "tournament"}
        How each node's donor is chosen: with equal chance, by its weight on `Roulette`'s wheel,
        by its rank among the competitors, or as the better of two drawn with replacement.
    """

    donor: str = "equal"
    n_parents: int = 2
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        if self.donor not in DONORS:
            hint = suggestion(str(self.donor), DONORS)
            raise EvomedError(f"no way to choose a donor is called {self.donor!r}; {hint}")
        check_number("n_parents", self.n_parents, 2, MAX_PARENTS, whole=True)

    @property
    def single_objective(self) -> bool:
        return self.donor != "equal"

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array:
        trees: Trees = algorithm.representation
        rule, cost = DONORS.index(self.donor), deme.population.cost[:, 0]
        merit = roulette_weights(cost) if rule == PROPORTIONAL else -cost

        def cross(*given: Any) -> None:
            # Each thread needs its own.
            stack = np.empty((trees.max_length + 1, parents.shape[1] + 1), np.int64)
            cross_uniformly(*given, stack)  # type: ignore[call-arg]

        shared = deme.population.genes, merit, rule
        return trees.build(cross, parents, deme.rng, algorithm.n_jobs, *shared)


@helper
def _choose_donor(place: Array, family: Array, merit: Array, rule: int, stream: Array) -> int:
    chosen, total = 0, 0.0
    for parent in range(len(family)):
        if place[parent] == ABSENT:
            continue
        own, rank = merit[family[parent]], 0.5
        for rival in range(len(family) if rule >= RANK else 0):
            if place[rival] != ABSENT:
                rank += 0.5 * (own > merit[family[rival]]) + 0.5 * (own >= merit[family[rival]])
        # Of n competitors, the one of rank r wins a tournament of two with chance (2r − 1) ÷ n².
        weight = 2 * rank - 1 if rule == TOURNAMENT else rank
        if rule == PROPORTIONAL:
            weight = own + MIN_WEIGHT
        total += weight
        if uniform(stream) * total < weight:
            chosen = parent
    return chosen


@helper
def _is_uncontested(place: Array, family: Array, population: Array, subtree: Array) -> bool:
    """Whether every competitor has this very subtree, as is common late in a run."""
    for parent in range(len(family)):
        for offset in range(subtree[0].size if place[parent] != ABSENT else 0):
            node = population[family[parent], place[parent] + offset]
            if node.symbol != subtree[offset].symbol or node.value != subtree[offset].value:
                return False
    return True


@helper
def _enter_arguments(
    tree: Array, at: int, above: int, entries: Array, grammar: Grammar, work: Workspace
) -> None:
    """Enter the arguments of a tree's node for the places below the symbol `above`.

    `entries` has one element for each place, the last argument's first.
    """
    arity, places = grammar.symbols[tree[at].symbol].arity, len(entries)
    child = at + 1
    for argument in range(arity):
        work.picks[argument] = child
        child += tree[child].size
    for last in range(arity - 1, -1, -1):
        drawn = last if arity == places else below(work.stream, last + 1)
        child, work.picks[drawn] = work.picks[drawn], work.picks[last]
        chosen, fitting = 0, 0
        for argument in range(places):
            free = entries[places - 1 - argument] == ABSENT
            fits = (
                grammar.symbols[tree[child].symbol].fills >> grammar.argument_types[above, argument]
            )
            if free and fits & 1 and (arity != places or argument == last):
                fitting += 1
                if fitting == 1 or below(work.stream, fitting) == 0:
                    chosen = argument
        if fitting:
            entries[places - 1 - chosen] = child


@kernel
def cross_uniformly(
    out: Array,
    parents: Array,
    seeds: Array,
    grammar: Grammar,
    work: Workspace,
    population: Array,
    merit: Array,
    rule: int,
    stack: Array,
) -> None:
    # A row of the stack is an open place in the child: each parent's position there, and last
    # the nodes reserved for it, which are enough for the argument of the node above.
    place, count = stack[len(stack) - 1], parents.shape[1]
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        child, family = out[row], parents[row]
        stack[0] = 0
        length, waiting, spare = signed(0), 1, len(child)
        while waiting:
            waiting -= 1
            spare += stack[waiting, count]
            for parent in range(count):
                at = stack[waiting, parent]
                fits = at != ABSENT and population[family[parent], at].size <= spare
                place[parent] = at if fits else ABSENT
            donor = _choose_donor(place, family, merit, rule, work.stream)
            tree = population[family[donor]]
            if _is_uncontested(place, family, population, tree[place[donor] :]):
                size = signed(tree[place[donor]].size)
                copy_nodes(child, length, tree, place[donor], size)
                length, spare = length + size, spare - size
                continue
            node = child[length] = tree[place[donor]]
            length, spare = length + 1, spare - node.size
            symbol = signed(node.symbol)
            top = waiting + grammar.symbols[symbol].arity
            stack[waiting:top] = ABSENT
            for parent in range(count if top > waiting else 0):
                if place[parent] != ABSENT:
                    rival, entries = population[family[parent]], stack[waiting:top, parent]
                    _enter_arguments(rival, place[parent], symbol, entries, grammar, work)
            for opened in range(waiting, top):
                stack[opened, count] = tree[stack[opened, donor]].size
            waiting = top
        pad(child, length)
        for position in range(length - 1, -1, -1):
            measure(child, position, grammar.symbols[child[position].symbol].arity)
