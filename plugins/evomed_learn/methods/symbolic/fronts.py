"""From the best tree of each size to equations in the user's units, and the choice among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

import evomed
from evomed import Array
from evomed_learn.methods.symbolic.search import Scaling, first_faithful
from evomed_learn.model_selection.budget import Budget
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins import to_expression
from evomed_plugins.expressions import (
    EXACT,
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

# How many nodes a function counts as. Without this, nested waves and logarithms imitate any law.
WEIGHTS = {"sin": 3, "cos": 3, "tan": 3, "exp": 2, "log": 2, "sqrt": 2}
# A longer equation is on the front only if its errors are lower by this share.
MIN_GAIN = 0.005


class Equation(NamedTuple):
    """With mean squared errors as shares of the target's variance: as fitted, and left out."""

    expression: Expression
    error: float
    left_out: float


@dataclass(frozen=True, eq=False)
class Finalists:
    """Turns the trees of a search into a front of equations.

    Attributes
    ----------
    dataset, sample : all training rows, and those that the search saw
    fitness : the `ScaledSquaredError` on the scaled sample
    count : how many independent rows the sample is worth
    """

    dataset: Dataset
    sample: Dataset
    scaling: Scaling
    fitness: Any
    functions: Sequence[Function]
    max_length: int
    strict: bool
    count: float

    @cached_property
    def variance(self) -> float:
        y, weights = self.dataset.y, self.dataset.weights
        return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))

    def archived(self, result: evomed.Result) -> list[Equation]:
        """The best tree of each size, from the shortest up."""
        trees, archive = result.algorithm.representation, result.state.get("front", result.winner)
        found = zip(archive.genes, archive.cost[:, 0] / (self.variance or 1), strict=True)
        return [Equation(to_expression(trees, genes), error, error) for genes, error in found]

    def recounted(self, trees: Sequence[Equation]) -> Self:
        """With a patient's rows counted as more than one, as far as their errors differ."""
        if self.count == len(self.sample.y):
            return self
        errors = _residuals(self.polished(min(trees, key=self.rank)).expression, self.sample)
        design_effect = np.square(np.bincount(self.sample.groups, errors)).sum()
        with np.errstate(all="ignore"):
            count = len(errors) / np.fmax(design_effect / (errors @ errors), 1)
        return replace(self, count=max(self.count, float(count)))

    def front(self, trees: Sequence[Equation], budget: Budget) -> list[Equation]:
        """From the shortest up. When time is short, of the most promising trees alone."""
        mean = np.average(self.dataset.y, weights=self.dataset.weights)
        found = [self._fitted(Constant(float(mean)))]
        for tree in sorted(_gaining(trees), key=self.rank):
            found.append(self.polished(tree))
            if not budget.seconds_left and self.rank(found[-1]) < self.rank(found[0]):
                break
        return _gaining(found)

    def rank(self, equation: Equation) -> float:
        """The BIC with a small-sample correction. It counts nodes, as each was a choice."""
        size = fold(equation.expression, lambda _: 1, lambda f, *n: WEIGHTS.get(f.name, 1) + sum(n))
        penalty = size * math.log(self.count) / max(self.count - size, 1)
        return math.log(max(equation.left_out, EXACT)) + penalty

    def polished(self, tree: Equation) -> Equation:
        """A tree of the search as an equation."""
        found = self._fitted(self._written(self.scaling.undo(self.fitness.finish(tree.expression))))
        if fraction := as_fraction(found.expression):
            return min(found, self._fitted(self._written(fraction)), key=self.rank)
        return found

    def _fitted(self, expression: Expression) -> Equation:
        """One that stays too long has an infinite error."""
        rows = self.sample.X, self.sample.y, self.sample.weights, self.count, self.strict
        # A number that has become 0 or 1 lets the rest be written anew.
        while True:
            rounded, _, left_out = NumberFitter(expression, *rows).rounded()
            expression = self._written(rounded, size_of(rounded) - 1)
            if expression is rounded:
                break
        error = error_on(rounded, self.dataset) if size_of(rounded) <= self.max_length else math.inf
        return Equation(rounded, *(e / (self.variance or 1) for e in (error, max(error, left_out))))

    def _written(self, expression: Expression, max_nodes: float = math.inf) -> Expression:
        def forms() -> Iterator[Expression]:
            yield as_equation(expression, self.sample.X, self.functions)
            yield simplify(expression)

        short = (form for form in forms() if size_of(form) <= max_nodes)
        return first_faithful(short, expression, self.sample, math.sqrt(self.variance))


def _residuals(expression: Expression, rows: Dataset) -> Array:
    return np.asarray(compute(expression, rows.X) - rows.y)


def error_on(expression: Expression, rows: Dataset) -> float:
    with np.errstate(all="ignore"):
        error = np.average(_residuals(expression, rows) ** 2, weights=rows.weights)
    return float(np.fmin(error, np.inf))


def _gaining(equations: Sequence[Equation]) -> list[Equation]:
    kept: list[Equation] = []
    for each in sorted(equations, key=lambda each: (size_of(each.expression), each.left_out)):
        if not kept or (np.fmax(each[1:], EXACT) < np.multiply(kept[-1][1:], 1 - MIN_GAIN)).all():
            kept.append(each)
    return kept
