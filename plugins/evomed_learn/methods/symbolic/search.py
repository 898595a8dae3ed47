"""Evolving formulas on scaled features, and bringing them back to the user's units."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

import evomed
from evomed import Array
from evomed.roles import walk
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose, owner_of
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.formula import Formula
from evomed_plugins import ValidationChoice, to_expression
from evomed_plugins.expressions import (
    Expression,
    Input,
    Leaf,
    as_equation,
    compute,
    fold_constants,
    functions_of,
    round_numbers,
    simplify,
    size_of,
    with_leaves,
)
from evomed_plugins.scaling import moments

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
    def gentle(cls, X: Array, far: float = FAR_FROM_ZERO) -> "Scaling":
        """Each feature to a size near 1, by a power of ten, and near 0 only if it is far off.

        Features that need neither stay as they are, so that a law such as x × sin(y) stays short.
        """
        means, spreads = moments(X)
        spreads[spreads == 0] = 1
        places = -np.round(np.log10(spreads)).astype(int)
        centres = [round(float(x), int(n) + 1) for x, n in zip(means, places, strict=True)]
        offsets = np.where(np.abs(means) > far * spreads, centres, 0.0)
        sizes = np.hypot(means - offsets, spreads)
        return cls(10.0 ** -np.round(np.log10(sizes)), offsets)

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
    context: FitContext,
    targets: Mapping[str, Array],
    defaults: Sequence[object],
    plugins: Sequence[object],
    dataset: Dataset,
    held: Array,
    scaling: Scaling,
    tidy: Callable[[Expression, Dataset], Expression],
    share: float = 1.0,
    **settings: Any,
) -> tuple[Formula, ...]:
    """One formula for each stage's target, chosen on the `held` rows if there are any.

    The stages split the `share` of the budget evenly. They are given the same arrays, so that
    a fitness lays its rows out once.
    """

    @cache
    def part(side: bool | None) -> tuple[Any, Array, Array]:
        rows = slice(None) if side is None else held == side
        return rows, scaling.apply(dataset.X[rows]), dataset.weights[rows]

    recipe, formulas = evomed.override(defaults, plugins), []
    # The formula fitness inside a wrapper such as a cache, or else the default one.
    fitnesses = walk([owner_of("evaluate", recipe), *defaults])
    validation: Any = next(each for each in fitnesses if hasattr(each, "exact_cost"))
    for done, (stage, y) in enumerate(targets.items()):
        # A class too small to appear among the validation rows has none to spare.
        validates = held.any() and (not dataset.n_classes or np.isin(y, y[held]).all())
        rows, X, weights = part(False if validates else None)
        recipe, observers = compose(recipe, (), X, y[rows], weights), []
        if validates:
            rows, X, weights = part(True)
            observers = [ValidationChoice(validation := validation.on(X, y[rows], weights))]
        own_share = share / (len(targets) - done * share)
        result = context.evolve(stage, [*observers, *recipe], own_share, **settings)
        expression = _winner(result, owner_of("evaluate", recipe), confirmed=bool(observers))
        unscaled = fold_constants(scaling.undo(expression))
        formulas.append(Formula(tidy(unscaled, replace(dataset, y=y))))
    return tuple(formulas)


def _winner(result: evomed.Result, fitness: Any, confirmed: bool) -> Expression:
    trees, winner = result.algorithm.representation, result.winner.genes[0]
    if not confirmed and hasattr(fitness, "exact_cost"):
        finalists = [winner, *result.population.best(FINALISTS).genes]
        winner = min(finalists, key=lambda genes: fitness.exact_cost(trees, genes))
    expression = to_expression(trees, winner)
    for each in walk(fitness):
        expression = each.finish(expression) if hasattr(each, "finish") else expression
    return expression


def compile_recipe(recipe: Sequence[object]) -> None:
    """Run a tiny search over one input, so that compiling is over before a clock starts."""
    bound = compose(recipe, (), [[0.0], [1.0]], [0.0, 1.0], None)
    evomed.evolve(bound, population_size=200, max_evaluations=400, seed=0)


def with_few_digits(expression: Expression, dataset: Dataset) -> Expression:
    """Round as far as leaves the formula's values alone, as the printed formula is the model."""
    return first_faithful(_roundings(expression), expression, dataset, np.ptp(dataset.y))


def simplified(expression: Expression, dataset: Dataset, max_length: int = 0) -> Expression:
    """Simplify and round, as far as leaves the formula's values alone.

    Collecting terms changes rounding errors, which a comparison or a division can blow up.
    """
    shorter = simplify(expression)
    equation = as_equation(expression, _some_rows(dataset), functions_of(expression))
    forms = _roundings(equation) if size_of(equation) <= max_length else []
    forms += *_roundings(shorter), shorter, *_roundings(expression)
    # One outlier in a measured target would make its range a loose yardstick.
    unit = np.ptp(dataset.y) if dataset.n_classes else dataset.y.std()
    return first_faithful(forms, expression, dataset, unit)


def _roundings(expression: Expression) -> list[Expression]:
    return [round_numbers(expression, digits) for digits in (3, 4, 5, 6, 8, 12)]


def _some_rows(dataset: Dataset) -> Array:
    return dataset.X[:: math.ceil(len(dataset.X) / ROUNDING_ROWS)]


def first_faithful(
    forms: Iterable[Expression], expression: Expression, dataset: Dataset, unit: float
) -> Expression:
    X = _some_rows(dataset)
    exact = compute(expression, X)
    allowed = ROUNDING_ERROR * np.maximum(unit, np.abs(exact - dataset.y.min()))
    with np.errstate(invalid="ignore"):
        faithful = (form for form in forms if (np.abs(compute(form, X) - exact) <= allowed).all())
        return next(faithful, expression)
