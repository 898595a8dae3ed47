"""Offspring-selection GP for classification (Winkler, Affenzeller and Wagner, 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import evomed_plugins as parts
from evomed import EvomedError, check_number
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.symbolic.classes import calibrate, class_targets, natural_order
from evomed_learn.methods.symbolic.description import FittedFormula
from evomed_learn.methods.symbolic.search import (
    Scaling,
    compile_recipe,
    evolve_formulas,
    with_few_digits,
)
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.models.formula import FormulaModel
from evomed_learn.notices import listing
from evomed_learn.outcomes.labels import class_number
from evomed_plugins.expressions import HYBRID

# Inputs and class values span 0 to this, as in the paper's Thyroid model.
SCALE = 100.0
# The default budget, in trees × rows, and its bounds in trees.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 4e10, 50_000, 20_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class OffspringSelectionClassifier(FittedFormula, EvolvedClassifier):
    """A formula of arithmetic, conditions and logic, with thresholds between the classes.

    A child joins the next generation only if it beats both its parents, and the search ends
    when such children become too rare. The defaults are the paper's settings.

    Parameters
    ----------
    population_size : int
    functions : list of names or plain functions, optional
        By default the hybrid set.
    max_depth, max_length : int
        The most levels and nodes of a formula.
    mutation_rate, max_pressure, success_ratio, comparison_factor : float
        See `TreeMutation` and `OffspringSelection`.
    validation_fraction : float
        The share of rows that is kept from the search to choose the formula; 0 for none.
    ordered_classes : list of labels, optional
        All classes, in an order that one formula's thresholds should follow. Without it,
        three or more classes get one formula each.
    pos_label : label, optional
        Of two classes, the one that high scores stand for.
    max_generations : int
        For each formula.
    max_evaluations : int, optional
        For all formulas together. By default 4e10 ÷ rows, from 50,000 to 20 million.
    max_time, categorical, missing_values, plugins, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, formula_, n_nodes_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    population_size: int = 1000
    functions: Sequence[Any] | None = None
    max_depth: int = 8
    max_length: int = 50
    mutation_rate: float = 0.1
    max_pressure: float = 100
    success_ratio: float = 1.0
    comparison_factor: float = 1.0
    validation_fraction: float = 0.2
    ordered_classes: Sequence[Any] | None = None
    max_generations: int = 1000

    def _recipe(self, n_inputs: int) -> list[object]:
        primitives = parts.primitive_set(
            n_inputs, HYBRID if self.functions is None else self.functions
        )
        return [
            parts.Trees(primitives, self.max_depth, self.max_length),
            parts.GenderSpecific(parts.Roulette(), parts.RandomSelection()),
            parts.TypedCrossover(),
            parts.TreeMutation(self.mutation_rate),
            parts.OffspringSelection(
                self.success_ratio, self.comparison_factor, max_pressure=self.max_pressure
            ),
            parts.ClippedSquaredError(),
        ]

    def evolve_model(self, dataset: Dataset, context: FitContext) -> FormulaModel:
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        held = hold_out(dataset, self.validation_fraction, context.rng("validation"))
        scaling, recipe = Scaling.to_range(dataset.X, SCALE), self._recipe(dataset.X.shape[1])
        order = self._order()
        targets = class_targets(dataset, order, SCALE)
        given = recipe, self.plugins or (), dataset, held, scaling, with_few_digits
        formulas = evolve_formulas(context, targets, *given, max_generations=self.max_generations)

        model = FormulaModel(formulas)
        thresholds: list[float] = []
        if order:
            fitted = (
                model.scores(dataset.X)[~held].T,
                targets["formula"][~held],
                dataset.weights[~held],
            )
            thresholds = parts.range_thresholds(*fitted)[0].round(2).tolist()
        calibration = calibrate(model, dataset, held, (0.0, SCALE))
        return FormulaModel(formulas, calibration, tuple(order), tuple(thresholds))

    def _order(self) -> list[int]:
        """The class numbers from low scores to high; empty for one formula a class."""
        if self.ordered_classes is not None:
            named = np.ravel(np.array(self.ordered_classes, dtype=object))
            order = [class_number(each, self.classes_, "ordered_classes") for each in named]
            if sorted(order) != list(range(len(self.classes_))):
                raise EvomedError(
                    f"ordered_classes must list each of {listing(self.classes_, 20)} once"
                )
            return order
        return natural_order(len(self.classes_), self.positive_class_)

    def _default_evaluations(self, dataset: Dataset) -> int:
        return int(np.clip(WORK / len(dataset.X), MIN_EVALUATIONS, MAX_EVALUATIONS))

    def _compile(self) -> None:
        compile_recipe(self._recipe(1))
