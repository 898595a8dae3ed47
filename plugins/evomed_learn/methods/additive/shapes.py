"""The shapes that one column's effect may have, and their penalties."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import Number, TermSpace, TermTrees, first_place
from evomed_plugins.representations import input_numbers


class Shape(NamedTuple):
    """A tree in prefix order, with 0 for the variable and "a", "b" for cuts; a penalty in nats.

    Every shape rises with the variable, unless it turns.
    """

    nodes: tuple[str | int, ...]
    penalty: float
    turns: bool = False


TURN_PENALTY = 3.0
SHAPES = {
    "linear": Shape((0,), 0.0),
    "log": Shape(("log", "sub", 0, "a"), 0.7),
    "root": Shape(("sqrt", "sub", 0, "a"), 0.7),
    "saturating": Shape(("div", "sub", 0, "a", "sub", 0, "b"), 1.5),
    "cap": Shape(("min", 0, "a"), 2.0),
    "hinge": Shape(("max", 0, "a"), 2.0),
    "range": Shape(("min", "max", 0, "a", "b"), 4.0),
    "step": Shape(("gt", 0, "a"), 5.0),
    "U": Shape(("square", "sub", 0, "a"), TURN_PENALTY, turns=True),
    "V": Shape(("abs", "sub", 0, "a"), TURN_PENALTY + 1.5, turns=True),
    "skewed U": Shape(
        ("square", "log", "div", "sub", 0, "a", "sub", "b", "a"), TURN_PENALTY + 1.5, turns=True
    ),
}
# Shapes whose cuts are places among the values, and so worth moving.
WITH_PLACES = ("cap", "hinge", "range", "step", "U", "V")
QUANTILES = np.array([0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975])
# A step that is a little off loses more than a bend does.
STEP_QUANTILES = np.arange(1, 50) / 50
# The rows that a cut leaves on either side.
MIN_ROWS = 10
# A cut is moved by these multiples of the first digit of its variable's spread.
MOVES = np.array([0.01, 0.05, 0.1, 0.5])
# The nats that each further digit of a cut must gain.
DIGIT_PENALTY = 0.3


class Candidates(NamedTuple):
    """Trees, with their shapes' names and penalties."""

    genes: Array
    shapes: Array
    penalties: Array

    def take(self, rows: Any) -> "Candidates":
        return Candidates(*(part[rows] for part in self))


def joined(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def lines(space: TermSpace) -> Candidates:
    count = len(space.variables.listed)
    return joined(list(_built(space, "linear", SHAPES["linear"], np.arange(count)[:, None])))


def curves(space: TermSpace, variables: Iterable[int]) -> Iterator[Candidates]:
    """These variables in every shape but the line, the user's further functions included."""
    others = {
        each.name: Shape((f"{each.name}_", *[0] * len(each.takes)), SHAPES["cap"].penalty)
        for each in space.grammar.others
    }
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for variable in (each for each in variables if _can_curve(space, each)):
        for name, cuts in (_cuts(space, variable) | {name: [()] for name in others}).items():
            rows[name] += [(variable, *each) for each in cuts]
    for name in filter(rows.get, rows):
        yield from _built(space, name, (SHAPES | others)[name], np.array(rows[name]))


def rounded_cuts(space: TermSpace, genes: Array) -> Candidates:
    """An interaction with its cuts to one, two and three digits."""
    made = np.tile(genes, (3, 1))
    for position, centre, scale in space.cuts(space.interactions, genes):
        cut, place = centre + scale * genes["value"][position], first_place(scale)
        cuts = np.array([round(2 * cut, place) / 2, round(cut, place + 1), round(cut, place + 2)])
        made["value"][:, position] = (cuts - centre) / scale
    return _variants(space, space.interactions, genes, made, "interaction")


def moved_cuts(space: TermSpace, trees: TermTrees, genes: Array, shape: str) -> Candidates:
    """A tree with one of its cuts at each of some round numbers nearby."""
    made = [np.empty((0, len(genes)), genes.dtype)]
    for position, centre, scale in space.cuts(trees, genes):
        units = MOVES * 10.0 ** -first_place(scale)
        nearest = np.round((centre + scale * genes["value"][position]) / units)
        cuts = ((nearest + np.arange(-2, 3)[:, None]) * units).round(first_place(scale) + 3)
        if trees is space.shapes:
            values = space.variables.sorted_values[input_numbers(trees, genes).max()]
            cuts = _inner(values, cuts, may_split=SHAPES[shape].turns)
        made.append(np.tile(genes, (len(cuts := np.unique(cuts)), 1)))
        made[-1]["value"][:, position] = (cuts - centre) / scale
    return _variants(space, trees, genes, np.concatenate(made), shape)


def steps_within(space: TermSpace, genes: Array) -> Iterator[Candidates]:
    """The steps that might take the place of a range."""
    variable, places = input_numbers(space.shapes, genes).max(), space.cuts(space.shapes, genes)
    low, high = (centre + scale * genes["value"][at] for at, centre, scale in places)
    cuts = np.linspace(low, high, 25).round(first_place(space.views[variable].scale) + 1)
    cuts = np.unique(_inner(space.variables.sorted_values[variable], cuts))
    return _built(space, "step", SHAPES["step"], np.c_[np.full(len(cuts), variable), cuts])


def _built(space: TermSpace, name: str, shape: Shape, rows: Array) -> Iterator[Candidates]:
    """A tree for each row of a variable and its cuts, if the grammar has the shape's functions."""
    template = space.shapes.tree(*(0.0 if node in ("a", "b") else node for node in shape.nodes))
    if template is None:
        return
    genes, variables = np.tile(template, (len(rows), 1)), rows[:, 0].astype(int)
    centres, scales = np.array([view[2:] for view in space.views])[variables].T
    for position, node in enumerate(shape.nodes):
        if node == 0:
            genes["symbol"][:, position] += variables.astype(np.uint32)
        elif node in ("a", "b"):
            genes["value"][:, position] = (rows[:, 1 + (node == "b")] - centres) / scales
    penalties = np.full(len(rows), shape.penalty)
    if name in ("linear", "log", "root"):
        # Of a skewed variable it is the line that needs evidence.
        penalties[[_is_skewed(space, n) for n in variables]] = SHAPES["log"].penalty - shape.penalty
    elif name in WITH_PLACES:
        penalties += _of_cuts(name, rows[:, 1:].T, scales)
    yield Candidates(genes, np.full(len(rows), name, object), penalties)


def _variants(
    space: TermSpace, trees: TermTrees, genes: Array, made: Array, shape: str
) -> Candidates:
    """Trees that differ from `genes` in their cuts."""
    penalties = np.full(len(made), SHAPES[shape].penalty if shape in SHAPES else 0.0)
    if found := list(space.cuts(trees, genes)):
        cuts = np.array([centre + scale * made["value"][:, at] for at, centre, scale in found])
        penalties += _of_cuts(shape, cuts, np.array([[scale] for *_, scale in found]))
    return Candidates(made, np.full(len(made), shape, object), penalties)


def _of_cuts(shape: str, cuts: Array, scales: Array) -> Array:
    """The penalties for cuts of shape (cuts, trees). Half a unit of the spread's digit is round."""
    steps = np.multiply.outer([2, 10], cuts / 10 ** np.floor(np.log10(scales)))
    penalties = DIGIT_PENALTY * (np.abs(steps - steps.round()) > 1e-3).sum(axis=(0, 1))
    if shape == "range":
        # A narrow range is a step with a cut to spare.
        penalties += SHAPES["cap"].penalty * (np.diff(cuts / scales, axis=0)[0] < 0.5)
    return np.asarray(penalties)


def _cuts(space: TermSpace, variable: int) -> dict[str, list[tuple[float, ...]]]:
    """The cuts that are tried first, by shape."""
    values, scale = space.variables.sorted_values[variable], space.views[variable].scale
    low, median, high = values[[0, len(values) // 2, -1]].tolist()
    digits = first_place(scale) + 1
    bends, steps = (
        np.unique(_inner(values, values[(at * len(values)).astype(int)].round(digits))).tolist()
        for at in (QUANTILES, STEP_QUANTILES)
    )
    bends = [each for each in bends if each > low]
    found: dict[str, list[tuple[float, ...]]] = {
        "step": [(each,) for each in steps],
        "range": list(combinations(bends[::2] if len(bends) > 7 else bends, 2)),
    }
    found |= {name: [(each,) for each in bends] for name in ("cap", "hinge", "U", "V")}
    is_amount = 0 <= 1.5 * low < high
    if is_amount:
        halves = {float(f"{times * (median or scale):.1g}") for times in (0.5, 1, 2, 4)}
        found |= {"root": [(0.0,)], "saturating": [(0.0, -k) for k in sorted(halves) if k > 1e-6]}
    # A log counts from zero, from −1 for counts, or else from a round number under all values.
    reach = (median - low) or scale
    origins = [round(low - share * reach, first_place(reach / 8)) for share in (0.125, 0.5)]
    if low > 1e-6:
        origins = [0.0] * is_amount
    elif low == 0 and _are_whole(values):
        origins = [-1.0]
    found["log"] = [(each,) for each in origins if each < low - 1e-6]
    found["skewed U"] = [(*origin, each) for origin in found["log"][:1] for each in bends]
    return found


def _inner(values: Array, cuts: Array, *, may_split: bool = False) -> Array:
    """The cuts that leave enough of these sorted values on either side.

    Among whole values they are whole, unless they `may_split` a unit.
    """
    cuts = np.floor(cuts) if not may_split and _are_whole(values) else cuts
    at_most = np.searchsorted(values, cuts, "right")
    return cuts[(at_most >= MIN_ROWS) & (len(values) - at_most >= MIN_ROWS)]


def _are_whole(values: Array) -> bool:
    return np.array_equal(values, values.round())


def _can_curve(space: TermSpace, variable: int) -> bool:
    is_number = space.variables.listed[variable].kind == "number"
    if not is_number or space.views[variable].kind is not Number:
        return False
    values = space.variables.sorted_values[variable]
    return bool(values[values.searchsorted(values[0], "right")] < values[-1])


def _is_skewed(space: TermSpace, variable: int) -> bool:
    if not _can_curve(space, variable):
        return False
    values = space.variables.sorted_values[variable]
    low, middle, high = values[(np.array([0.025, 0.5, 0.975]) * len(values)).astype(int)]
    return bool(high - middle > 2 * (middle - low))
