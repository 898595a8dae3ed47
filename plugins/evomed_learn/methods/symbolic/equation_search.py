"""Evolving equations: self-configuring GP with least-squares constants, on error and size."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed_plugins as parts
from evomed import Array, EvomedError, check_number
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import compose
from evomed_learn.methods.symbolic.fronts import (
    EXACT,
    SEEMS_EXACT,
    WEIGHTS,
    Equation,
    Finalists,
    archived,
    best_on,
)
from evomed_learn.methods.symbolic.search import Scaling
from evomed_learn.methods.symbolic.self_configuring_search import CONSTANTS, LINE_NODES, is_strict
from evomed_learn.model_selection.dataset import Dataset
from evomed_plugins.expressions import ARITHMETIC, BUILT_IN
from evomed_plugins.fitness.least_squares import rows_to_fit

FUNCTIONS = (*ARITHMETIC, "sin", "cos", "square", "sqrt", "exp", "log")
INITIAL_LENGTH = 10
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
        self, dataset: Dataset, held: Array, context: FitContext, stage: str
    ) -> tuple[Equation, list[Equation]]:
        """The chosen equation for `dataset.y`, and the front. `held` rows, if any, choose."""
        fitted = dataset.take(~held) if held.any() else dataset
        fitted = fitted.take(rows_to_fit(fitted.X))
        scaling = Scaling.gentle(fitted.X, FAR_FROM_ZERO)
        rows = scaling.apply(fitted.X), fitted.y, fitted.weights
        known = [each for name, each in BUILT_IN.items() if name in self.functions]
        line, strict = parts.ScaledSquaredError(*rows), is_strict(self.functions)
        finalists = Finalists(fitted, scaling, line, known, self.max_length, strict)
        archive = parts.SizeArchive(SEEMS_EXACT * finalists.variance)
        recipe = compose([archive, *self.recipe(fitted.X.shape[1])], self.plugins, *rows)
        budget, trees = context.budget, []
        reserve = TIME_TO_POLISH * (budget.max_time or 0)
        for run in itertools.count(1):
            name = stage if run == 1 else f"{stage} {run}"
            result = context.evolve(name, recipe, 1, reserve, max_generations=RUN_GENERATIONS)
            trees += archived(result, finalists.variance)
            if result.stop_reason == "exact fit":
                # In float32 a close approximation looks exact too.
                if finalists.polished(trees[-1].expression).error <= EXACT:
                    break
            elif result.stop_reason != "generations":
                break
            if budget.evaluations_left < 1 or budget.is_out_of_time(reserve):
                break
        front = finalists.front(trees, budget)
        chosen = (
            best_on(front, dataset.take(held)) if held.any() else min(front, key=finalists.rank)
        )
        return chosen, front
