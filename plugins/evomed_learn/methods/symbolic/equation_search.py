"""Evolving equations: self-configuring GP with least-squares constants, on error and size."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import evomed_plugins as parts
from evomed import Array, EvomedError, check_number
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose
from evomed_learn.methods.symbolic.fronts import WEIGHTS, Equation, Finalists, error_on
from evomed_learn.methods.symbolic.search import Scaling
from evomed_learn.methods.symbolic.self_configuring_search import CONSTANTS, LINE_NODES, is_strict
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins.expressions import ARITHMETIC, BUILT_IN, EXACT

FUNCTIONS = (*ARITHMETIC, "sin", "cos", "square", "sqrt", "exp", "log")
INITIAL_LENGTH = 10
# An error below this share of the target's variance is an exact fit, as far as float32 can tell.
SEEMS_EXACT = 1e-11
# A population settles on one kind of formula, so after so many generations a new one starts.
RUN_GENERATIONS = 80
# Laws are of quantities as they are measured, so only one such as a year is centred.
FAR_FROM_ZERO = 20
# The share of a time limit that is kept for the finalists.
TIME_TO_POLISH = 0.1


class EquationTrees(parts.Trees):
    def adopt(self, genes: Array) -> Array:
        """Those trees of an outdated checkpoint that fit today's caps. Its symbols came first."""
        adopted = [self.encode([])]
        for row in genes:
            with suppress(EvomedError, IndexError):
                adopted.append(self.encode([self.decode(row)]))
        return np.concatenate(adopted)


@dataclass(frozen=True)
class EquationSearch:
    """The settings of `SelfConfiguringRegressor` that shape its search."""

    functions: Sequence[Any]
    max_depth: int
    max_length: int
    plugins: Sequence[object] = ()

    def recipe(self, n_inputs: int) -> list[object]:
        check_number("max_length", self.max_length, LINE_NODES + 1, whole=True)
        primitives = parts.primitive_set(n_inputs, self.functions, constants=CONSTANTS)
        length, strict = self.max_length - LINE_NODES, is_strict(self.functions)
        kinds = ["change_symbol"], ["replace"], ["delete", "promote"], ["shake_one", "shake_all"]
        choices = parts.SelfConfiguring(
            selections=[*map(parts.Tournament, (2, 3, 5))],
            crossovers=[parts.TypedCrossover(inner_share=0.6)],
            mutations=[
                parts.TreeMutation(0.0),
                parts.InsertMutation(),
                *(parts.TreeMutation(1.0, each) for each in kinds),
            ],
            no_crossover=0.3,
            merit="records",
            generations=RUN_GENERATIONS,
        )
        return [
            EquationTrees(primitives, self.max_depth, length, min(INITIAL_LENGTH, length)),
            *choices.parts,
            parts.ParetoParsimony(WEIGHTS),
            parts.ConstantTuning(parts.ScaledSquaredError(), method="lm", strict=strict),
        ]

    def evolve(
        self, dataset: Dataset, held: Array, context: FitContext
    ) -> tuple[Equation, list[Equation]]:
        """The chosen equation for `dataset.y`, and the front. `held` rows, if any, choose."""
        fitted = dataset.take(~held) if held.any() else dataset
        kept, weights = parts.rows_to_fit(fitted.X, fitted.weights)
        sample = replace(fitted.take(kept), weights=weights)
        scaling = Scaling.gentle(sample.X, FAR_FROM_ZERO)
        rows = scaling.apply(sample.X), sample.y, sample.weights
        plugins = self.recipe(sample.X.shape[1])
        finalists = Finalists(
            fitted,
            sample,
            scaling,
            parts.ScaledSquaredError(*rows),
            [each for name, each in BUILT_IN.items() if name in self.functions],
            self.max_length,
            is_strict(self.functions),
            count=len(np.unique(sample.groups)),
        )
        archive = parts.SizeArchive(SEEMS_EXACT * finalists.variance)
        trees = _restart(compose([archive, *plugins], self.plugins, *rows), finalists, context)
        finalists = finalists.recounted(trees)
        front = finalists.front(trees, context.budget)
        if not held.any():
            return min(front, key=finalists.rank), front
        validation = dataset.take(held)
        return min(front, key=lambda each: error_on(each.expression, validation)), front


def _restart(recipe: list[object], finalists: Finalists, context: FitContext) -> list[Equation]:
    """The best trees of one run after another, until one is exact or the budget is spent."""
    budget, trees = context.budget, []
    reserve = TIME_TO_POLISH * (budget.max_time or 0)
    for run in itertools.count(1):
        stage = "formula" if run == 1 else f"formula {run}"
        result = context.evolve(stage, recipe, 1, reserve, max_generations=RUN_GENERATIONS)
        trees += finalists.archived(result)
        if result.stop_reason == "exact fit":
            # In float32 a close approximation looks exact too.
            if finalists.polished(trees[-1]).left_out <= EXACT:
                break
        elif result.stop_reason != "generations":
            break
        if budget.evaluations_left < 1 or budget.is_out_of_time(reserve):
            break
    return trees
