"""Evolving one formula on scaled features, and bringing it back to the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed
from evomed.batch import Array
from evomed.roles import walk
from evomed_learn.estimators.search import Search, fitness_among, on_rows
from evomed_learn.tables.training import Training
from evomed_plugins import ValidationChoice, to_expression
from evomed_plugins.representations.formulas.expression import (
    Expression,
    Input,
    Leaf,
    compute,
    with_leaves,
)
from evomed_plugins.representations.formulas.simplification import fold_constants, round_numbers

FINALISTS = 3
ROUNDING_ROWS, ROUNDING_ERROR = 5000, 1e-3


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = factors × (features − offsets)."""

    factors: Array
    offsets: Array

    @classmethod
    def to_range(cls, X: Array, top: float) -> "Scaling":
        """Each feature to about [0, top], with an offset that reads well."""
        low, high = X.min(axis=0), X.max(axis=0)
        spans = np.where(high > low, high - low, 1.0)
        places = 2 - np.floor(np.log10(spans)).astype(int)
        offsets = np.array([round(float(x), int(n)) for x, n in zip(low, places, strict=True)])
        return cls(top / spans, offsets)

    def apply(self, X: Array) -> Array:
        scaled = X - self.offsets
        scaled *= self.factors
        return np.asarray(scaled)

    def undo(self, expression: Expression) -> Expression:
        """The same formula over unscaled features."""

        def unscaled(leaf: Leaf) -> Leaf:
            if not isinstance(leaf, Input):
                return leaf
            factor, offset = self.factors[leaf.index], self.offsets[leaf.index]
            return Input(leaf.index, float(leaf.weight * factor), float(offset))

        return with_leaves(expression, unscaled)


def evolve_formula(
    search: Search,
    stage: str,
    defaults: Sequence[object],
    plugins: Sequence[object],
    training: Training,
    held: Array,
    scaling: Scaling,
    share: float = 1.0,
    **settings: Any,
) -> Expression:
    """Evolve a formula for `training.y`, and choose it on the `held` rows, if there are any.

    The fitness among the defaults, or among the user's `plugins`, is bound to the rows here.
    """

    def rows(mask: Array) -> tuple[Array, Array, Array]:
        part = training if mask.all() else training.take(mask)
        return scaling.apply(part.X), part.y, part.weights

    recipe = evomed.override(defaults, plugins)
    unbound = fitness_among(recipe)
    fitness = on_rows(unbound, *rows(~held))
    recipe = [fitness if plugin is unbound else plugin for plugin in recipe]
    if held.any():
        judge = unbound if hasattr(unbound, "exact_cost") else _held_fitness(unbound, defaults)
        recipe.insert(0, ValidationChoice(judge.on(*rows(held))))
    result = search.evolve(stage, recipe, share, **settings)

    trees, winner = result.algorithm.representation, result.winner.genes[0]
    if not held.any() and hasattr(fitness, "exact_cost"):
        finalists = [winner, *result.population.best(FINALISTS).genes]
        winner = min(finalists, key=lambda genes: fitness.exact_cost(trees, genes))
    expression = to_expression(trees, winner)
    for judge in walk(fitness):
        expression = judge.finish(expression) if hasattr(judge, "finish") else expression
    return with_few_digits(fold_constants(scaling.undo(expression)), training)


def _held_fitness(fitness: object, defaults: Sequence[object]) -> Any:
    """The formula fitness inside a wrapper such as a cache, or else the default one."""
    candidates = walk([fitness, *defaults])
    return next(each for each in candidates if hasattr(each, "exact_cost"))


def with_few_digits(expression: Expression, training: Training) -> Expression:
    """Round as far as leaves the formula's values alone, as the printed formula is the model."""
    step = math.ceil(len(training.X) / ROUNDING_ROWS)
    X, low, high = training.X[::step], training.y.min(), training.y.max()
    exact = compute(expression, X)
    allowed = ROUNDING_ERROR * np.maximum(high - low, np.abs(exact))
    for digits in 3, 4, 5, 6, 8, 12:
        rounded = round_numbers(expression, digits)
        with np.errstate(invalid="ignore"):
            if (np.abs(compute(rounded, X) - exact) <= allowed).all():
                return rounded
    return expression
