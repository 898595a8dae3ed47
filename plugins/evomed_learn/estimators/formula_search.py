"""Evolving formulas on scaled features, and bringing them back to the user's units."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import evomed
from evomed.batch import Array
from evomed.roles import walk
from evomed_learn.estimators.search import Search, fitness_among, on_rows
from evomed_learn.formula_model import Formula
from evomed_learn.tables.training import Training
from evomed_plugins import ValidationChoice, to_expression
from evomed_plugins.expressions.expression import (
    Expression,
    Input,
    Leaf,
    compute,
    with_leaves,
)
from evomed_plugins.expressions.simplification import (
    fold_constants,
    round_numbers,
    simplify,
)

FINALISTS = 3
# A feature whose mean is more standard deviations from 0 than this gets an offset.
FAR_FROM_ZERO = 3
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

    @classmethod
    def gentle(cls, X: Array) -> "Scaling":
        """Each feature to a spread near 1, by a power of ten, and near 0 only if it is far off.

        Features that need neither stay as they are, so that a law such as x × sin(y) stays short.
        """
        means, spreads = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
        places = -np.round(np.log10(spreads)).astype(int)
        centres = [round(float(x), int(n) + 1) for x, n in zip(means, places, strict=True)]
        return cls(10.0**places, np.where(np.abs(means) > FAR_FROM_ZERO * spreads, centres, 0.0))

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


def evolve_formulas(
    search: Search,
    targets: Mapping[str, Array],
    defaults: Sequence[object],
    plugins: Sequence[object],
    training: Training,
    held: Array,
    scaling: Scaling,
    tidy: Callable[[Expression, Training], Expression],
    share: float = 1.0,
    **settings: Any,
) -> tuple[Formula, ...]:
    """One formula for each stage's target. The stages split the `share` of the budget evenly."""
    formulas = []
    for done, (stage, y) in enumerate(targets.items()):
        # A class too small to appear among the validation rows has none to spare.
        chooses = held & (not training.n_classes or len(np.unique(y[held])) == len(np.unique(y)))
        own, part = replace(training, y=y), share / (len(targets) - done * share)
        given = defaults, plugins, own, chooses, scaling, part
        formulas.append(Formula(tidy(evolve_formula(search, stage, *given, **settings), own)))
    return tuple(formulas)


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
    return fold_constants(scaling.undo(expression))


def _held_fitness(fitness: object, defaults: Sequence[object]) -> Any:
    """The formula fitness inside a wrapper such as a cache, or else the default one."""
    candidates = walk([fitness, *defaults])
    return next(each for each in candidates if hasattr(each, "exact_cost"))


def compile_recipe(recipe: Sequence[object]) -> None:
    """Run a tiny search over one input, so that compiling is over before a clock starts."""
    bound = [on_rows(plugin, [[0.0], [1.0]], [0.0, 1.0]) for plugin in recipe]
    evomed.evolve(bound, population_size=200, max_evaluations=400, seed=0)


def with_few_digits(expression: Expression, training: Training) -> Expression:
    """Round as far as leaves the formula's values alone, as the printed formula is the model."""
    return _first_faithful(_roundings(expression), expression, training, np.ptp(training.y))


def simplified(expression: Expression, training: Training) -> Expression:
    """Simplify and round, as far as leaves the formula's values alone.

    Collecting terms changes rounding errors, which a comparison or a division can blow up.
    """
    shorter = simplify(expression)
    forms = *_roundings(shorter), shorter, *_roundings(expression)
    # One outlier in a measured target would make its range a loose yardstick.
    unit = np.ptp(training.y) if training.n_classes else training.y.std()
    return _first_faithful(forms, expression, training, unit)


def _roundings(expression: Expression) -> list[Expression]:
    return [round_numbers(expression, digits) for digits in (3, 4, 5, 6, 8, 12)]


def _first_faithful(
    forms: Sequence[Expression], expression: Expression, training: Training, unit: float
) -> Expression:
    X = training.X[:: math.ceil(len(training.X) / ROUNDING_ROWS)]
    exact = compute(expression, X)
    allowed = ROUNDING_ERROR * np.maximum(unit, np.abs(exact - training.y.min()))
    with np.errstate(invalid="ignore"):
        faithful = (form for form in forms if (np.abs(compute(form, X) - exact) <= allowed).all())
        return next(faithful, expression)
