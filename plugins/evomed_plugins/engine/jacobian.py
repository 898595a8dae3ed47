"""A tree's values at every node, and its derivatives by its numbers in one reverse sweep."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.columns import call_c, elementwise
from evomed_plugins.engine.compilation import helper, signed, unsigned
from evomed_plugins.engine.fast_maths import FastMaths
from evomed_plugins.engine.instructions import _apply
from evomed_plugins.engine.lanes import WIDTH, Lanes
from evomed_plugins.expressions.functions import BUILT_IN, TINY, Function

# The columns of the data. Weights are stored as their square roots.
ROOT_WEIGHTS, TARGETS, ONES, FIRST_INPUT = range(4)
LEAF, FOREIGN = len(BUILT_IN), len(BUILT_IN) + 1
ADD, SUB, MUL, DIV, SQUARE, SQRT, SIN, COS, TAN = map(
    list(BUILT_IN).index, ["add", "sub", "mul", "div", "square", "sqrt", "sin", "cos", "tan"]
)
# The relative step of a central difference, about the cube root of float32's precision.
DIFFERENCE = 5e-3

# `source` is a leaf's column or a user's function's address; `fixed` is added to a leaf's value.
SYMBOL = np.dtype(
    [(name, "i8") for name in ("operation", "arity", "source", "tunable", "protects")]
    + [("fixed", "f8")]
)


class Tape(NamedTuple):
    """One thread's scratch for a tree. All columns are as long as those of `data`.

    Attributes
    ----------
    two_valued : for each column of `data`, whether it is an input with just two values
    rows : how many are in use, padded to whole vectors
    real_rows : those before the probes, which have no weight and only look for poles
    values : a column for each node
    adjoints : a stack of columns, of the output's derivatives by the nodes that come next
    free : for each node, whether its number is fitted
    arguments : blocks in which a user's function finds its arguments
    """

    symbols: Array
    data: Array
    two_valued: Array
    rows: int
    real_rows: int
    values: Array
    adjoints: Array
    free: Array
    arguments: Array


def _meaning(function: Function) -> Callable[..., list[Lanes]]:
    return lambda _, *given: [_apply(function, *given[: len(function.takes)])]


def _gradient(function: Any) -> Callable[..., list[Lanes]]:
    def pull_back(_: Lanes, g: Lanes, y: Lanes, *given: Lanes) -> Any:
        pairs = zip(given, function.takes, strict=False)
        return function.gradient(
            FastMaths, g, y, *(a.truth() if k is bool else a for a, k in pairs)
        )

    return pull_back


_forward = elementwise(*map(_meaning, BUILT_IN.values()), lambda weight, x, *_: [weight * x])
_backward = elementwise(
    *map(_gradient, BUILT_IN.values()), lambda origin, g, roots, x, *_: [g * x - origin * roots]
)


@helper
def column(columns: Array, index: int) -> int:
    """A column's address."""
    return signed(columns.ctypes.data) + signed(index) * columns.strides[0]


@helper
def _arguments(tree: Array, node: int, arity: int, values: Array) -> tuple[int, int, int]:
    """The columns of a node's first three children. One that it lacks repeats the one before."""
    first = node + 1
    second = first + tree[unsigned(first)].size * (arity > 1)
    third = second + tree[unsigned(second)].size * (arity > 2)
    return column(values, first), column(values, second), column(values, third)


@helper
def forward(tree: Array, tape: Tape) -> None:
    """Fill in the values."""
    for node in range(signed(tree[0].size) - 1, -1, -1):
        symbol = tape.symbols[tree[unsigned(node)].symbol]
        if symbol.operation == FOREIGN:
            _run_foreign(tree, node, tape, False, node)
            continue
        if symbol.arity:
            inputs = _arguments(tree, node, symbol.arity, tape.values)
        else:
            source = column(tape.data, symbol.source)
            inputs = source, source, source
        weight = np.float32(symbol.fixed + tree[unsigned(node)].value)
        _forward(symbol.operation, tape.rows, (weight,), inputs, (column(tape.values, node),))


@helper
def backward(tree: Array, tape: Tape, jacobian: Array, centred: bool) -> None:
    """A column for each free number: the output's derivative, times the first adjoint column.

    If `centred`, the first row's derivative is taken from all, which an intercept makes up for.
    Sums of products then lose fewer digits.
    """
    data, adjoints, level, filled = tape.data, tape.adjoints, 0, 0
    for node in range(signed(tree[0].size)):
        symbol, origin = tape.symbols[tree[unsigned(node)].symbol], np.float32(0)
        g, last = column(adjoints, level), level + symbol.arity - 1
        if symbol.operation == FOREIGN:
            _run_foreign(tree, node, tape, True, level)
        elif symbol.arity or tape.free[unsigned(node)]:
            if symbol.arity:
                a, b, c = _arguments(tree, node, symbol.arity, tape.values)
                inputs = g, column(tape.values, node), a, b, c
                outputs = column(adjoints, last), column(adjoints, last - 1), g
            else:
                source = column(data, symbol.source)
                inputs = g, column(data, ROOT_WEIGHTS), source, source, source
                outputs, filled = (column(jacobian, filled), g, g), filled + 1
                if centred:
                    origin = adjoints[level, 0] * data[symbol.source, 0] / data[ROOT_WEIGHTS, 0]
            _backward(symbol.operation, tape.rows, (origin,), inputs, outputs)
        level = last


@helper
def _run_foreign(tree: Array, node: int, tape: Tape, differentiate: bool, out: int) -> None:
    """A user's function: its values, or its arguments' adjoints by central differences."""
    symbol, blocks = tape.symbols[tree[node].symbol], tape.arguments
    top = symbol.arity - 1
    for start in range(0, tape.rows, WIDTH):
        lanes = min(WIDTH, tape.rows - start)
        # The last argument's adjoint replaces the node's own, so it comes last.
        for trial in range(2 * symbol.arity if differentiate else 1):
            moved, sign, child = trial // 2, (1 - 2 * (trial % 2)) * differentiate, node + 1
            for argument in range(symbol.arity):
                for lane in range(WIDTH):
                    value = tape.values[child, start + lane % lanes]
                    if argument == moved:
                        blocks[-1, lane] = DIFFERENCE * max(abs(value), 0.01)
                        value += sign * blocks[-1, lane]
                    blocks[top - argument, lane] = value
                child += tree[child].size
            call_c(symbol.source, column(blocks, top))
            for lane in range(lanes):
                if not differentiate:
                    tape.values[out, start + lane] = blocks[top, lane]
                elif sign > 0:
                    blocks[-2, lane] = blocks[top, lane]
                else:
                    slope = (blocks[-2, lane] - blocks[top, lane]) / (2 * blocks[-1, lane])
                    g = tape.adjoints[out, start + lane]
                    tape.adjoints[out + top - moved, start + lane] = g * slope


@helper
def has_idle_wave(tree: Array, tape: Tape) -> bool:
    """Whether a sine, cosine or tangent holds another, or a two-valued input."""
    inside_until = 0
    for node in range(signed(tree[0].size)):
        symbol = tape.symbols[tree[unsigned(node)].symbol]
        if symbol.operation in (SIN, COS, TAN):
            if node < inside_until:
                return True
            inside_until = node + tree[unsigned(node)].size
        elif symbol.operation == LEAF and node < inside_until and tape.two_valued[symbol.source]:
            return True
    return False


@helper
def _signs(values: Array, rows: int) -> tuple[int, int]:
    """How many values are clearly above zero, and how many below."""
    above, below = np.int32(0), np.int32(0)
    for row in range(rows):
        above = np.int32(above + (values[unsigned(row)] >= np.float32(TINY)))
        below = np.int32(below + (values[unsigned(row)] <= np.float32(-TINY)))
    return signed(above), signed(below)


@helper
def needs_protection(tree: Array, tape: Tape) -> bool:
    """Whether a divisor or a logarithm's argument is zero, or has a factor that changes sign,
    or a root's argument changes sign. An input that divides may change sign.
    """
    for node in range(signed(tree[0].size)):
        symbol = tape.symbols[tree[unsigned(node)].symbol]
        if symbol.protects < 0:
            continue
        at = node + 1 + tree[node + 1].size * symbol.protects
        end, is_root = at + tree[at].size, symbol.operation == SQRT
        while at < end:
            above, below = _signs(tape.values[at], tape.real_rows if is_root else tape.rows)
            if not is_root and above + below < tape.rows:
                return True
            if not is_root and tape.symbols[tree[at].symbol].operation in (MUL, SQUARE):
                at += 1
                continue
            if above and below and not (symbol.operation == DIV and tree[at].size == 1):
                return True
            at += tree[at].size
    return False


@helper
def mark_free(tree: Array, tape: Tape, scaled: bool, flags: Array) -> int:
    """Mark the numbers worth fitting, and count them. Of a product's factors only one is, and
    none if the product's size is fitted elsewhere, as the whole tree's is if it is `scaled`.
    """
    scalable, absorbed, count = flags[0], flags[1], 0
    for node in range(signed(tree[0].size) - 1, -1, -1):
        symbol = tape.symbols[tree[node].symbol]
        scalable[node], absorbed[node] = symbol.tunable, False
        if ADD <= symbol.operation <= DIV:
            able = scalable[node + 1] + scalable[node + 1 + tree[node + 1].size]
            scalable[node] = able > (symbol.operation < MUL)
    absorbed[0] = scaled
    for node in range(signed(tree[0].size)):
        symbol, left = tape.symbols[tree[node].symbol], node + 1
        if symbol.operation in (MUL, DIV):
            right = left + tree[left].size
            # A sum has no single factor to hold still, so it is the one to be fitted.
            is_sum = tape.symbols[tree[right].symbol].operation <= SUB
            by_right = scalable[right] and (is_sum or not scalable[left])
            absorbed[left] = absorbed[node] or by_right
            absorbed[right] = absorbed[node] or (scalable[left] and not by_right)
        elif symbol.operation in (SQUARE, SQRT):
            absorbed[left] = absorbed[node]
        tape.free[node] = symbol.tunable and not absorbed[node]
        count += tape.free[node]
    return count
