"""From the best tree of each size to equations in the user's units, and the choice among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import evomed
from evomed_learn.methods.symbolic.search import Scaling, first_faithful
from evomed_learn.model_selection.budget import Budget
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins import to_expression
from evomed_plugins.expressions import (
    Constant,
    Expression,
    Function,
    NumberFitter,
    as_equation,
    as_fraction,
    compute,
    fold,
    simplify,
    size_of,
)

# Errors below these shares of the target's variance are an exact fit, in float64 and in float32.
EXACT, SEEMS_EXACT = 1e-13, 1e-11
# How many nodes a function counts as. Without this, nested waves and logarithms imitate any law.
WEIGHTS = {"sin": 3, "cos": 3, "tan": 3, "exp": 2, "log": 2, "sqrt": 2}
# A longer equation is on the front only if its error is lower by this share.
MIN_GAIN = 0.005


class Equation(NamedTuple):
    """`error` is the mean squared error, as a share of the target's variance."""

    expression: Expression
    error: float


@dataclass(frozen=True, eq=False)
class Finalists:
    """Turns a run's archive into a front of equations.

    Attributes
    ----------
    dataset : the rows of the search, unscaled
    fitness : the `ScaledSquaredError` on those rows, scaled
    """

    dataset: Dataset
    scaling: Scaling
    fitness: Any
    functions: Sequence[Function]
    max_length: int
    strict: bool

    @cached_property
    def variance(self) -> float:
        y, weights = self.dataset.y, self.dataset.weights
        return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))

    @cached_property
    def n_patients(self) -> int:
        return len(np.unique(self.dataset.groups))

    def front(self, trees: Sequence[Equation], budget: Budget) -> list[Equation]:
        """From the shortest up. When time is short, of the most promising trees alone."""
        mean = np.average(self.dataset.y, weights=self.dataset.weights)
        found = [self._fitted(Constant(float(mean)))]
        for tree in sorted(_gaining(trees), key=self.rank):
            found.append(self.polished(tree.expression))
            if not budget.seconds_left and found[-1].error < found[0].error:
                break
        return _gaining(found)

    def rank(self, equation: Equation) -> float:
        """The BIC, with nodes in place of parameters, as each was a choice of the search's."""
        size = fold(equation.expression, lambda _: 1, lambda f, *n: WEIGHTS.get(f.name, 1) + sum(n))
        count = self.n_patients
        return count * math.log(max(equation.error, EXACT)) + size * math.log(count)

    def polished(self, tree: Expression) -> Equation:
        """A tree of the search as an equation."""
        found = self._fitted(self._written(self.scaling.undo(self.fitness.finish(tree))))
        if fraction := as_fraction(found.expression):
            return min(found, self._fitted(self._written(fraction)), key=self.rank)
        return found

    def _fitted(self, expression: Expression) -> Equation:
        """One that stays too long has an infinite error."""
        rows = self.dataset.X, self.dataset.y, self.dataset.weights, self.n_patients, self.strict
        # A number that has become 0 or 1 lets the rest be written anew.
        while True:
            rounded, error = NumberFitter(expression, *rows).rounded()
            if size_of(expression := self._written(rounded)) >= size_of(rounded):
                fits = size_of(rounded) <= self.max_length
                return Equation(rounded, error / (self.variance or 1) if fits else math.inf)

    def _written(self, expression: Expression) -> Expression:
        def forms() -> Iterator[Expression]:
            yield as_equation(expression, self.dataset.X, self.functions)
            yield simplify(expression)

        return first_faithful(forms(), expression, self.dataset, math.sqrt(self.variance))


def archived(result: evomed.Result, variance: float) -> list[Equation]:
    """The best tree of each size, from the shortest up."""
    trees, archive = result.algorithm.representation, result.state.get("front", result.winner)
    errors = archive.cost[:, 0] / (variance or 1)
    return [
        Equation(to_expression(trees, g), e) for g, e in zip(archive.genes, errors, strict=True)
    ]


def _gaining(equations: Sequence[Equation]) -> list[Equation]:
    kept: list[Equation] = []
    for each in sorted(equations, key=lambda each: (size_of(each.expression), each.error)):
        if not kept or max(each.error, EXACT) < kept[-1].error * (1 - MIN_GAIN):
            kept.append(each)
    return kept


def best_on(front: list[Equation], rows: Dataset) -> Equation:
    """The equation with the least error on these rows; of exact ones, the shortest."""

    def error(equation: Equation) -> float:
        squares = (compute(equation.expression, rows.X) - rows.y) ** 2
        return float(np.fmin(np.average(squares, weights=rows.weights), np.inf))

    return min(front, key=error)
