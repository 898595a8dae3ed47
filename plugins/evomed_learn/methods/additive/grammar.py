"""The shapes that a term may have, as a typed primitive set over rescaled features."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from evomed import Array, EvomedError
from evomed_plugins import Trees, primitive_set
from evomed_plugins.expressions import BUILT_IN, Function, Input, div
from evomed_plugins.representations import Uniform, meanings

FUNCTIONS = ("mul", "div", "log", "sqrt", "min", "max", "abs", "lt", "gt")
# The sum of terms does the work of these.
OF_THE_SUM = ("add", "sub", "mean", "neg")
FARTHEST, WIDEST_CUT = 1e6, 1.8
# The 10th and 90th percentiles of a normal distribution are so many deviations apart.
DECILES_APART = 2.56


class Term:
    """A summand."""


class Pair(Term):
    """A product of at most two factors."""


class Factor(Pair):
    """What a product is made of."""


class Curve(Factor):
    """What can be cut: a number or a ratio."""


class Number(Curve):
    """A feature less its median, over its spread."""


class Flag(Factor):
    """A feature that is 0 or 1."""


class Amount:
    """A feature that is never negative, over its mean."""


class Positive(Amount):
    """An amount that is never zero."""


class Cut:
    """A place on a curve."""


class Shift:
    """A curve less a cut."""


class Floor:
    """A curve clipped from below."""


class Zero:
    """The level at which a shift is clipped to a hinge."""


# By name: the function, its arguments' and its result's types, and the setting that allows it.
SHAPES: dict[str, tuple[str, list[type], type, set[str]]] = {
    "pair": ("mul", [Factor, Factor], Pair, {"mul"}),
    "triple": ("mul", [Factor, Pair], Term, {"mul"}),
    "ratio": ("div", [Amount, Positive], Curve, {"div"}),
    "log": ("log", [Positive], Factor, {"log"}),
    "root": ("sqrt", [Amount], Factor, {"sqrt"}),
    "shift": ("sub", [Curve, Cut], Shift, set()),
    "rise": ("max", [Shift, Zero], Factor, {"max"}),
    "fall": ("min", [Shift, Zero], Factor, {"min"}),
    "distance": ("abs", [Shift], Factor, {"abs"}),
    "floor": ("max", [Curve, Cut], Floor, {"max"}),
    "range": ("min", [Floor, Cut], Term, {"min", "max"}),
    "above": ("gt", [Curve, Cut], Factor, {"gt"}),
    "below": ("lt", [Curve, Cut], Factor, {"lt"}),
    "unless": ("not", [Flag], Factor, {"mul"}),
}


class View(NamedTuple):
    """One input of the trees: (the feature − centre) ÷ scale."""

    feature: int
    kind: type
    centre: float = 0.0
    scale: float = 1.0


def find_functions(functions: Sequence[Any] | None) -> list[Function]:
    """The functions that a user's setting names."""
    checked = primitive_set(1, FUNCTIONS if functions is None else functions)
    return [each for each in checked.context.values() if isinstance(each, Function)]


def first_place(scale: float) -> int:
    """The decimal place of a number's first digit, as `round` counts them."""
    return -math.floor(math.log10(scale))


class TermSpace:
    """The trees that can be terms over some features of a table."""

    def __init__(
        self, X: Array, features: Array, functions: list[Function], max_depth: int, max_length: int
    ) -> None:
        self.views = [view for feature in features for view in _views(X[:, feature], int(feature))]
        primitives = gp.PrimitiveSetTyped("term", [view.kind for view in self.views], Term, "x")
        # DEAP would take quadratic time to list the inputs that may stand for these types.
        for kind in Term, Pair, Factor, Curve, Amount:
            inputs = primitives.mapping.values()
            primitives.terminals[kind] = [each for each in inputs if issubclass(each.ret, kind)]
        primitives.addEphemeralConstant("cut", Uniform(-WIDEST_CUT, WIDEST_CUT), Cut)
        primitives.addTerminal(0.0, Zero, "zero")
        allowed = {function.name for function in functions if function.meaning}
        for name, (function, takes, gives, needs) in SHAPES.items():
            if needs <= allowed:
                primitives.addPrimitive(BUILT_IN[function], takes, gives, name)
        for other in functions:
            has_a_shape = other.meaning and other.name in FUNCTIONS + OF_THE_SUM
            if not has_a_shape and bool not in (*other.takes, other.gives):
                primitives.addPrimitive(
                    other, [Number] * len(other.takes), Factor, f"{other.name}_"
                )
        self.trees = Trees(primitives, max_depth, max_length)

    def inputs(self, X: Array) -> Array:
        """The rows as the trees read them."""
        features, _, centres, scales = map(list, zip(*self.views, strict=True))
        return np.asarray(np.clip((X[:, features] - centres) / scales, -FARTHEST, FARTHEST))

    def numbers_of(self, *kinds: type) -> list[int]:
        return [number for number, view in enumerate(self.views) if view.kind in kinds]

    def tree(self, *nodes: str | int | float) -> Array | None:
        """The genes for shapes' names, inputs' numbers and cuts in prefix order, if allowed."""
        symbols = self.trees.primitives.mapping
        names = [f"x{node}" if isinstance(node, int) else node for node in nodes]
        try:
            listed = [
                symbols[name] if isinstance(name, str) else gp.Terminal(name, False, Cut)
                for name in names
            ]
            return np.asarray(self.trees.encode([gp.PrimitiveTree(listed)])[0])
        except (KeyError, EvomedError):
            return None

    def cuts(self, genes: Array) -> Iterator[tuple[int, float, float]]:
        """Each cut's position, and the centre and scale that bring it to the user's units."""
        meant = [meanings(self.trees)[symbol] for symbol in genes["symbol"][: genes["size"][0]]]
        centre, scale = 0.0, 1.0
        for position, meaning in enumerate(meant):
            if meaning is div:
                above, below = (self.views[m.index] for m in meant[position + 1 : position + 3])  # type: ignore[union-attr]
                centre, scale = 0.0, above.scale / below.scale
            elif isinstance(meaning, Input) and self.views[meaning.index].kind is Number:
                _, _, centre, scale = self.views[meaning.index]
            elif self.trees.grammar.symbols["tunable"][genes["symbol"][position]]:
                yield position, centre, scale


def _views(values: Array, feature: int) -> list[View]:
    ordered = np.sort(values)
    lowest, low, median, high, highest = ordered[
        np.round(np.array([0, 0.1, 0.5, 0.9, 1]) * (len(values) - 1)).astype(int)
    ].tolist()
    if lowest == highest or ((values == 0) | (values == 1)).all():
        return [View(feature, Flag)]
    scale = (high - low) / DECILES_APART or float(values.std()) or 1.0
    number = View(feature, Number, round(median, first_place(scale)) + 0.0, scale)
    # Logs and ratios of a feature that hardly varies, such as pH, are straight lines.
    if lowest < 0 or highest < 1.5 * lowest:
        return [number]
    # Protected division and log treat what is nearly zero as zero.
    kind = Positive if lowest > 1e-6 * max(1, highest / FARTHEST) else Amount
    return [number, View(feature, kind, 0.0, float(values.mean()))]
