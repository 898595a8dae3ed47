"""Compiled creation of random trees that keep their types and caps."""

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel
from evomed_plugins.engine.random_streams import below, normal, uniform
from evomed_plugins.representations.trees.grammar import POOL, RANGE, ROOT_TYPE, WEIGHT, Grammar
from evomed_plugins.representations.trees.nodes import Workspace, measure, pad


@helper
def draw_leaf(tree: Array, position: int, wanted: int, grammar: Grammar, stream: Array) -> None:
    """Put a random terminal of the wanted type, which must have one, at a position."""
    odds = grammar.terminal_odds
    ticket = uniform(stream) * odds[wanted, odds.shape[1] - 1]
    first, last = 0, odds.shape[1] - 1
    while first < last:
        middle = (first + last) // 2
        if odds[wanted, middle] > ticket:
            last = middle
        else:
            first = middle + 1
    symbol, value = grammar.symbols[first], 0.0
    if symbol.source == WEIGHT:
        value = 1.0 + normal(stream)
    elif symbol.source in (RANGE, POOL):
        value = symbol.low + uniform(stream) * (symbol.high - symbol.low)
        if symbol.source == POOL:
            value = grammar.pool[min(int(value), int(symbol.high) - 1)]
    node = tree[position]
    node.symbol, node.value, node.size, node.height = first, value, 1, 1


@helper
def grow(
    out: Array, wanted: int, height: int, size: int, grammar: Grammar, work: Workspace
) -> None:
    """Write a random tree of the wanted type and at most `height` levels.

    It comes as near to `size` nodes as it can from below, or is the smallest possible.
    """
    stream, pending, length, waiting = work.stream, work.pending, 0, 1
    pending[0, 0], pending[0, 1] = wanted, height
    pending[0, 2] = max(size, grammar.smallest[wanted, height])
    while waiting:
        waiting -= 1
        wanted, height, size = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        chosen, fitting = -1, 0
        for index in range(len(grammar.functions) if size > 1 else 0):
            fills = grammar.symbols[grammar.functions[index]].fills
            if fills >> wanted & 1 and grammar.needs[index, height] <= size:
                fitting += 1
                if below(stream, fitting) == 0:
                    chosen = index
        if chosen < 0:
            draw_leaf(out, length, wanted, grammar, stream)
        else:
            symbol = grammar.functions[chosen]
            out[length].symbol, out[length].value = symbol, 0.0
            spare = size - grammar.needs[chosen, height]
            for argument in range(grammar.symbols[symbol].arity - 1, -1, -1):
                # The least of `argument` uniform draws, so that no argument is favoured.
                part = 1.0 - uniform(stream) ** (1.0 / argument) if argument else 1.0
                share = min(spare, int(part * (spare + 1)))
                spare -= share
                required = grammar.argument_types[symbol, argument]
                pending[waiting, 0], pending[waiting, 1] = required, height - 1
                pending[waiting, 2] = grammar.smallest[required, height - 1] + share
                waiting += 1
        length += 1
    for position in range(length - 1, -1, -1):
        measure(out, position, grammar.symbols[out[position].symbol].arity)


@kernel
def grow_trees(out: Array, sizes: Array, seeds: Array, grammar: Grammar, work: Workspace) -> None:
    for row in range(len(out)):
        work.stream[0] = seeds[row]
        grow(out[row], ROOT_TYPE, grammar.max_depth, sizes[row], grammar, work)
        pad(out[row], int(out[row, 0].size))
