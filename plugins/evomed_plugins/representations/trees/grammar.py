"""The tables that compiled code reads in place of a DEAP primitive set."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.global_random import seeded_globals
from evomed_plugins.representations.trees.terminals import Uniform, WeightedVariable

# Where a new node's value comes from.
NO_VALUE, WEIGHT, RANGE, POOL = range(4)
# A numpy integer, since numba would compile a helper anew for a literal one.
ROOT_TYPE: Any = np.int64(0)
POOL_SIZE = 4096
MAX_TYPES = 63
IMPOSSIBLE = 1 << 20
# Among many variables a constant would otherwise hardly ever be drawn.
MIN_CONSTANT_SHARE = 0.25

SYMBOL = np.dtype(
    [
        ("arity", "i8"),
        ("fills", "i8"),  # Bit t is set if the symbol may stand where type t is required.
        ("source", "i8"),
        ("low", "f8"),  # The bounds of a range, or of a stretch of the pool.
        ("high", "f8"),
        ("tunable", "?"),
    ],
    align=True,
)


class Grammar(NamedTuple):
    """Symbols and types by number.

    Attributes
    ----------
    argument_types : (symbol, argument)
    functions : the symbols of all functions
    terminal_odds : (type, symbol), the running sum of the chances to be drawn as a leaf
    smallest : (type, height), the size of the smallest such tree, or `IMPOSSIBLE`
    needs : (position in `functions`, height), the same for a tree with that root
    pool : values drawn in advance from the set's own ephemeral constants
    """

    symbols: Array
    argument_types: Array
    functions: Array
    terminal_odds: Array
    smallest: Array
    needs: Array
    pool: Array
    max_depth: int


def is_ephemeral(symbol: Any) -> bool:
    return isinstance(symbol, gp.MetaEphemeral)


def list_symbols(primitives: gp.PrimitiveSetTyped) -> list[Any]:
    """The set's primitives, terminals and ephemeral classes, in the order of their numbers."""
    return list(primitives.mapping.values())


def build_grammar(primitives: gp.PrimitiveSetTyped, max_depth: int) -> Grammar:
    listed = list_symbols(primitives)
    arguments = [symbol.args if isinstance(symbol, gp.Primitive) else () for symbol in listed]
    types = list(dict.fromkeys([primitives.ret, *(each for some in arguments for each in some)]))
    if len(types) > MAX_TYPES:
        raise EvomedError(f"a primitive set may have {MAX_TYPES} types, not {len(types)}")
    fits = np.array([[issubclass(s.ret, wanted) for s in listed] for wanted in types], dtype=bool)

    symbols = np.zeros(len(listed), SYMBOL)
    symbols["arity"] = [len(some) for some in arguments]
    symbols["fills"] = (1 << np.arange(len(types))) @ fits
    argument_types = np.zeros((len(listed), symbols["arity"].max(initial=1)), np.int64)
    for number, some in enumerate(arguments):
        argument_types[number, : len(some)] = [types.index(each) for each in some]
    pool = _describe_values(listed, symbols)

    functions = np.flatnonzero(symbols["arity"])
    leaves = fits & (symbols["arity"] == 0)
    smallest = np.full((len(types), max_depth + 1), IMPOSSIBLE)
    needs = np.full((len(functions), max_depth + 1), IMPOSSIBLE)
    is_argument = np.arange(argument_types.shape[1]) < symbols["arity"][functions, None]
    for height in range(1, max_depth + 1):
        below = smallest[argument_types[functions], height - 1] * is_argument
        needs[:, height] = np.minimum(1 + below.sum(axis=1), IMPOSSIBLE)
        rooted = np.where(fits[:, functions], needs[:, height], IMPOSSIBLE)
        smallest[:, height] = np.where(
            leaves.any(axis=1), 1, rooted.min(axis=1, initial=IMPOSSIBLE)
        )

    odds = _terminal_odds(leaves, symbols["source"] >= RANGE)
    return Grammar(symbols, argument_types, functions, odds, smallest, needs, pool, int(max_depth))


def _describe_values(listed: list[Any], symbols: Array) -> Array:
    """Fill in each symbol's source of values, and return the pool."""
    pool: list[float] = []
    described = symbols[["source", "low", "high", "tunable"]]
    for number, symbol in enumerate(listed):
        if isinstance(symbol, WeightedVariable):
            described[number] = WEIGHT, 0, 0, True
        elif is_ephemeral(symbol) and isinstance(symbol.func, Uniform):
            described[number] = RANGE, symbol.func.low, symbol.func.high, True
        elif is_ephemeral(symbol):
            drawn = draw_pool(symbol, number)
            if labels := labels_of(drawn):
                positions = {name: position for position, name in enumerate(labels)}
                drawn = [positions[repr(value)] for value in drawn]
            tunable = not isinstance(drawn[0], Integral | np.bool_)
            described[number] = POOL, len(pool), len(pool) + POOL_SIZE, tunable
            pool += drawn
    return np.array(pool, dtype=np.float64)


def draw_pool(symbol: Any, number: int) -> list[Any]:
    with seeded_globals(number):
        return [symbol.func() for _ in range(POOL_SIZE)]


def labels_of(drawn: list[Any]) -> dict[str, Any]:
    """The distinct values by their `repr`, unless they are numbers. A node holds a position."""
    numbers = all(isinstance(value, Real | np.bool_) for value in drawn)
    return {} if numbers else {repr(value): value for value in drawn}


def _terminal_odds(leaves: Array, is_constant: Array) -> Array:
    constants = (leaves & is_constant).sum(axis=1, keepdims=True)
    others = (leaves & ~is_constant).sum(axis=1, keepdims=True)
    fair = MIN_CONSTANT_SHARE / (1 - MIN_CONSTANT_SHARE) * others / np.maximum(constants, 1)
    return np.cumsum(leaves * np.where(is_constant, np.maximum(fair, 1), 1), axis=1)
