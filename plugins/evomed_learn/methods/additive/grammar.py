"""The trees that can be terms: a typed primitive set for shapes, and one for interactions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from evomed import Array, EvomedError
from evomed_learn.methods.additive.outdated import converted
from evomed_learn.methods.additive.variables import Variables
from evomed_plugins import Trees, primitive_set
from evomed_plugins.expressions import BUILT_IN, Function, Input, div
from evomed_plugins.representations import Uniform, input_numbers, meanings

FUNCTIONS = ("mul", "div", "log", "sqrt", "min", "max", "abs", "square", "lt", "gt")
# The sum of terms does the work of these.
OF_THE_SUM = ("add", "sub", "mean", "neg")
FARTHEST, WIDEST_CUT = 1e6, 1.8
# The 10th and 90th percentiles of a normal distribution are so many deviations apart.
DECILES_APART = 2.56
# The most levels and nodes of a shape's tree.
SHAPE_SIZE = 5, 9


class Term:
    """A summand."""


class Pair(Term):
    """A product of at most two factors."""


class Factor(Pair):
    """What a product is made of."""


class Curve(Factor):
    """What can be cut: a number or a ratio."""


class Number(Curve):
    """A variable less its median, over its spread."""


class Flag(Factor):
    """A variable that is 0 or 1."""


class Amount:
    """A variable that is never negative, over its mean."""


class Positive(Amount):
    """An amount that is never zero."""


class Cut:
    """A place on a curve."""


class Shift:
    """A curve less a cut."""


class Zero:
    """The level at which a shift is clipped to a hinge."""


# By name: the function, and its arguments' and its result's types. Every factor is monotone.
INTERACTIONS: dict[str, tuple[str, list[type], type]] = {
    "pair": ("mul", [Factor, Factor], Pair),
    "triple": ("mul", [Factor, Pair], Term),
    "ratio": ("div", [Amount, Positive], Curve),
    "log": ("log", [Positive], Factor),
    "root": ("sqrt", [Amount], Factor),
    "shift": ("sub", [Curve, Cut], Shift),
    "rise": ("max", [Shift, Zero], Factor),
    "fall": ("min", [Shift, Zero], Factor),
    "above": ("gt", [Curve, Cut], Factor),
    "below": ("lt", [Curve, Cut], Factor),
    "unless": ("not", [Flag], Factor),
}


class View(NamedTuple):
    """One input of the trees: (the variable − centre) ÷ scale."""

    variable: int
    kind: type
    centre: float = 0.0
    scale: float = 1.0


class Grammar(NamedTuple):
    """The user's settings for what a term may be."""

    functions: list[Function]
    max_depth: int
    max_length: int

    @classmethod
    def of(cls, functions: Sequence[Any] | None, max_depth: int, max_length: int) -> "Grammar":
        checked = primitive_set(1, FUNCTIONS if functions is None else functions).context.values()
        return cls([each for each in checked if isinstance(each, Function)], max_depth, max_length)

    @property
    def allowed(self) -> set[str]:
        names = {function.name for function in self.functions if function.meaning}
        return names | {"sub"} | ({"not"} if "mul" in names else set())

    @property
    def others(self) -> list[Function]:
        """Further functions of numbers, which are applied to standardised variables."""
        usual = FUNCTIONS + OF_THE_SUM
        others = (each for each in self.functions if not (each.meaning and each.name in usual))
        return [each for each in others if bool not in (*each.takes, each.gives)]


@dataclass(frozen=True, eq=False)
class TermTrees(Trees):
    """The representation that the formula's hooks see."""

    names: Sequence[str] = field(default=(), repr=False)
    space: Any = field(default=None, repr=False, compare=False)

    def adopt(self, genes: Array) -> Array:
        """The trees of an outdated checkpoint."""
        trees = list(converted(self.space, genes))
        return np.stack(trees) if trees else self.encode([])

    def columns(self, genes: Array) -> list[set[str]]:
        """The names of the columns that each tree reads."""
        return [
            {self.names[n] for n in row if n >= 0} for row in input_numbers(self, genes).tolist()
        ]

    def tree(self, *nodes: str | int | float) -> Array | None:
        """The genes for functions' names, inputs' numbers and cuts in prefix order, if allowed."""
        symbols = self.primitives.mapping

        def symbol(node: str | int | float) -> Any:
            if not isinstance(node, float):
                return symbols[f"x{node}" if isinstance(node, int) else node]
            # Calling the class would draw from the global generator.
            cut = symbols["cut"].__new__(symbols["cut"])
            cut.value = node
            return cut

        try:
            return np.asarray(self.encode([gp.PrimitiveTree(map(symbol, nodes))])[0])
        except (KeyError, EvomedError):
            return None


def first_place(scale: float) -> int:
    """The decimal place of a number's first digit, as `round` counts them."""
    return -math.floor(math.log10(scale))


class TermSpace:
    """The trees over some variables. The first views are those of the variables, in order."""

    def __init__(self, variables: Variables, grammar: Grammar) -> None:
        self.variables, self.grammar = variables, grammar
        self.views = [_view(values, n) for n, values in enumerate(variables.sorted_values)]
        for number, values in enumerate(variables.sorted_values):
            # Logs and ratios of what hardly varies, such as pH, are straight lines.
            if self.views[number].kind is Number and 0 <= 1.5 * values[0] < values[-1]:
                # Protected division and log treat what is nearly zero as zero.
                kind = Positive if values[0] > 1e-6 * max(1, values[-1] / FARTHEST) else Amount
                self.views.append(View(number, kind, 0.0, float(values.mean())))
        self.variable_of = np.array([view.variable for view in self.views] + [-1])

    @cached_property
    def shapes(self) -> TermTrees:
        """Functions of one variable."""
        primitives = self._primitives([float] * len(self.views), float, float)
        for name in sorted(self.grammar.allowed & {*FUNCTIONS, "sub"}):
            function = BUILT_IN[name]
            primitives.addPrimitive(function, [float] * len(function.takes), float, name)
        for other in self.grammar.others:
            primitives.addPrimitive(other, [float] * len(other.takes), float, f"{other.name}_")
        return TermTrees(primitives, *SHAPE_SIZE, names=self._names)

    @cached_property
    def interactions(self) -> TermTrees:
        primitives = self._primitives([view.kind for view in self.views], Term, Cut)
        # DEAP would take quadratic time to list the inputs that may stand for these types.
        for kind in Term, Pair, Factor, Curve, Amount:
            inputs = primitives.mapping.values()
            primitives.terminals[kind] = [each for each in inputs if issubclass(each.ret, kind)]
        primitives.addTerminal(0.0, Zero, "zero")
        for name, (function, takes, gives) in INTERACTIONS.items():
            if function in self.grammar.allowed:
                primitives.addPrimitive(BUILT_IN[function], takes, gives, name)
        for other in self.grammar.others:
            primitives.addPrimitive(other, [Number] * len(other.takes), Factor, f"{other.name}_")
        return TermTrees(primitives, *self.grammar[1:], names=self._names, space=self)

    def _primitives(self, inputs: list[type], root: type, cut: type) -> gp.PrimitiveSetTyped:
        primitives = gp.PrimitiveSetTyped("term", inputs, root, "x")
        primitives.addEphemeralConstant("cut", Uniform(-WIDEST_CUT, WIDEST_CUT), cut)
        return primitives

    @property
    def _names(self) -> list[str]:
        names = self.variables.constraints.names
        return [names[column] for column in self.variables.columns[self.variable_of[:-1]]]

    def inputs(self, rows: Array) -> Array:
        """These rows as the trees read them."""
        variables, _, centres, scales = map(list, zip(*self.views, strict=True))
        values = self.variables.dataset.X[rows][:, variables]
        return np.asarray(np.clip((values - centres) / scales, -FARTHEST, FARTHEST))

    def numbers_of(self, *kinds: type) -> list[int]:
        return [number for number, view in enumerate(self.views) if view.kind in kinds]

    def cuts(self, trees: Trees, genes: Array) -> Iterator[tuple[int, float, float]]:
        """Each cut's position, and the centre and scale that bring it to the user's units."""
        symbols = genes["symbol"][: genes["size"][0]]
        meant = [meanings(trees)[symbol] for symbol in symbols]
        centre, scale = 0.0, 1.0
        for position, meaning in enumerate(meant):
            if meaning is div and trees is not self.shapes:
                above, below = (self.views[m.index] for m in meant[position + 1 : position + 3])  # type: ignore[union-attr]
                centre, scale = 0.0, above.scale / below.scale
            elif isinstance(meaning, Input) and self.views[meaning.index].kind is Number:
                _, _, centre, scale = self.views[meaning.index]
            elif trees.grammar.symbols["tunable"][symbols[position]]:
                yield position, centre, scale


def _view(ordered: Array, variable: int) -> View:
    if not len(ordered) or ordered[0] == ordered[-1]:
        return View(variable, Flag)
    places = np.round(np.array([0.1, 0.5, 0.9]) * (len(ordered) - 1))
    low, median, high = ordered[places.astype(int)]
    # A level's variable also takes the level's share, where it is missing.
    if ordered[0] == 0 and ordered[-1] == 1 and np.count_nonzero(np.diff(ordered)) <= 2:
        return View(variable, Flag)
    scale = float(high - low) / DECILES_APART or float(ordered.std()) or 1.0
    return View(variable, Number, round(float(median), first_place(scale)) + 0.0, scale)
