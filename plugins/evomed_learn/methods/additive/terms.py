"""From a tree to a term as the user reads it: in their units, with few digits."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import Number, TermSpace, TermTrees, first_place
from evomed_learn.models.additive import Average, one_input_parts, with_averages
from evomed_plugins import to_expression
from evomed_plugins.expressions import (
    Apply,
    Constant,
    Expression,
    Input,
    add,
    and_,
    compute,
    div,
    factors_of,
    if_,
    inputs_of,
    is_condition,
    mul,
    sub,
)
from evomed_plugins.scaling import moments

GRID_POINTS = 64


@dataclass(frozen=True, eq=False)
class Candidate:
    """A term of the search. `penalty` is what it must gain for its form, in nats.

    `turns` says whether it has paid for a turn in its variable's effect.
    """

    space: TermSpace
    trees: TermTrees
    genes: Array
    shape: str
    penalty: float
    turns: bool = False

    @cached_property
    def expression(self) -> Expression:
        """Over the variables themselves. It differs from the tree by a factor and an offset."""
        genes, space = self.genes.copy(), self.space
        for position, centre, scale in space.cuts(self.trees, genes):
            cut = float(centre + scale * genes["value"][position])
            # Cuts are round numbers already, but for the error of scaling them.
            genes["value"][position] = round(cut, first_place(scale) + 6) + 0.0
        parts = factors_of(to_expression(self.trees, genes))
        factors = [_factor(space, part, alone=len(parts) == 1) for part in parts]
        conditions = [each for each in factors if is_condition(each)]
        # An input first, as it takes the coefficient without a node of its own.
        numbers = sorted(
            (each for each in factors if not is_condition(each)),
            key=lambda each: (not isinstance(each, Input), inputs_of(each)),
        )
        value = reduce(lambda a, b: Apply(mul, (a, b)), numbers) if numbers else Constant(1.0)
        if not conditions:
            return value
        return Apply(
            if_, (reduce(lambda a, b: Apply(and_, (a, b)), conditions), value, Constant(0.0))
        )

    @cached_property
    def variables(self) -> tuple[int, ...]:
        return tuple(inputs_of(self.expression))

    @cached_property
    def averages(self) -> dict[int, float]:
        """By number variable, the mean of its part of the term over the rows that have it."""
        variables, found = self.space.variables, {}
        X, weights = variables.dataset.X, variables.dataset.weights
        for variable, part in one_input_parts(self.expression).items():
            if variables.listed[variable].kind == "number":
                flag = variables.indicators[variable]
                known = weights if flag < 0 else weights * (1 - X[:, flag])
                found[variable] = float(known @ compute(part, X) / max(known.sum(), 1e-300))
        return found

    def values(self, X: Array) -> Array:
        flags = self.space.variables.indicators
        averages = [Average(n, flags[n], self.averages[n]) for n in self.variables if flags[n] >= 0]
        return compute(with_averages(self.expression, averages), X)

    @cached_property
    def standardised(self) -> tuple[Array, float, float]:
        """Its values on the training rows, less their mean, over their spread; and those two."""
        dataset = self.space.variables.dataset
        values = self.values(dataset.X)
        with np.errstate(all="ignore"):
            mean, spread = (float(a[0]) for a in moments(values[:, None], dataset.weights))
        if not 0 < spread < np.inf:
            return np.zeros(len(values)), 0.0, np.inf
        return (values - mean) / spread, mean, spread

    def along(self, variable: int, others: tuple[float, ...]) -> Array:
        """Its values on a variable's grid, with the others at these quantiles, in their order."""
        ordered = self.space.variables.sorted_values
        places = grid(ordered[variable])
        rows = np.empty((len(places), self.variables[-1] + 1))
        rows[:, variable] = places
        for other, share in zip([n for n in self.variables if n != variable], others, strict=False):
            rows[:, other] = ordered[other][round(share * (len(ordered[other]) - 1))]
        return compute(self.expression, rows)

    @cached_property
    def curve(self) -> Array:
        """The values of a term of one variable, along its grid."""
        return self.along(self.variables[0], ())

    @cached_property
    def signs(self) -> tuple[bool, bool]:
        """Whether a negative, and a positive coefficient keep to the directions that are set."""
        directions, changes = self.space.variables.directions, [np.zeros(1)]
        for n in filter(directions.__getitem__, self.variables):
            # Factors are monotone, so they are at their extremes where their variables are.
            for corner in product((0.0, 1.0), repeat=len(self.variables) - 1):
                changes.append(directions[n] * np.diff(self.along(n, corner)))
        every = np.concatenate(changes)
        rounding = 1e-12 * np.abs(every).max()
        return bool(every.max() <= rounding), bool(every.min() >= -rounding)


def grid(ordered: Array) -> Array:
    """Quantiles, and even steps for the tails."""
    quantiles = ordered[np.linspace(0, len(ordered) - 1, GRID_POINTS).astype(int)]
    return np.union1d(quantiles, np.linspace(ordered[0], ordered[-1], GRID_POINTS))


def _factor(space: TermSpace, node: Expression, alone: bool) -> Expression:
    def plain(part: Expression) -> Expression:
        match part:
            case Input(index):
                return Input(space.views[index].variable)
            case Apply(function, (Constant(a), Constant(b))) if function is sub:
                return Constant(float(a - b))
            case Apply(function, (curve, Constant(cut))) if function is sub:
                return _shifted(plain(curve), cut)
            case Apply(function, arguments):
                return Apply(function, tuple(map(plain, arguments)))
        return part

    def scaled(part: Expression) -> Input:
        variable, _, centre, scale = space.views[part.index]  # type: ignore[union-attr]
        return Input(variable, float(f"{1 / scale:.2g}"), centre)

    if isinstance(node, Input):
        return Input(space.views[node.index].variable, 1.0, 0 if alone else scaled(node).offset)
    assert isinstance(node, Apply)
    match node.function.name if node.function.meaning else None, node.arguments:
        case "not", (flag,):
            return Apply(sub, (Constant(1.0), plain(flag)))
        case "log", (Input(index),) if not alone:
            # In a product, the level from which a log counts matters.
            view = space.views[index]
            ratio = Apply(div, (Input(view.variable), Constant(float(f"{view.scale:.2g}"))))
            return Apply(node.function, (ratio,))
    if all(isinstance(a, Input) and space.views[a.index].kind is Number for a in node.arguments):
        return Apply(node.function, tuple(map(scaled, node.arguments)))
    return plain(node)


def _shifted(curve: Expression, cut: float) -> Expression:
    if isinstance(curve, Input):
        return Input(curve.index, 1.0, cut)
    return Apply(sub if cut >= 0 else add, (curve, Constant(abs(cut))))
