"""Offspring-selection GP for classification (Winkler, Affenzeller and Wagner, 2009)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import evomed_plugins as parts
from evomed import EvomedError
from evomed.errors import check_number
from evomed_learn.estimators.base import EvolvedClassifier
from evomed_learn.estimators.formula_classes import calibrate, class_targets, natural_order
from evomed_learn.estimators.formula_mixin import FormulaMixin
from evomed_learn.estimators.formula_search import (
    Scaling,
    compile_recipe,
    evolve_formulas,
    with_few_digits,
)
from evomed_learn.estimators.search import Search
from evomed_learn.formula_model import FormulaModel
from evomed_learn.notices import listing
from evomed_learn.tables.labels import class_number
from evomed_learn.tables.training import Training
from evomed_plugins.expressions.functions import HYBRID

# Inputs and class values span 0 to this, as in the paper's Thyroid model.
SCALE = 100.0
# The default budget, in trees × rows, and its bounds in trees.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 4e10, 50_000, 20_000_000


class OffspringSelectionClassifier(FormulaMixin, EvolvedClassifier):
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
    max_time : float, optional
        Seconds for the whole fit.
    categorical : list of columns, optional
        Columns whose numbers are codes.
    missing_values : dict, optional
        By column, a value or a list of values that stand for a blank.
    plugins : list, optional
        Each replaces the default that owns the same role, or is added.
    checkpoint : path, optional
        A journal from which the same fit resumes.
    random_state, n_jobs, verbose
        As in scikit-learn. The model does not depend on `n_jobs`.

    Attributes
    ----------
    classes_, formula_, n_nodes_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    def __init__(
        self,
        *,
        population_size: int = 1000,
        functions: Sequence[Any] | None = None,
        max_depth: int = 8,
        max_length: int = 50,
        mutation_rate: float = 0.1,
        max_pressure: float = 100,
        success_ratio: float = 1.0,
        comparison_factor: float = 1.0,
        validation_fraction: float = 0.2,
        ordered_classes: Sequence[Any] | None = None,
        pos_label: Any = None,
        max_generations: int = 1000,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        categorical: Any = None,
        missing_values: Any = None,
        plugins: Sequence[object] | None = None,
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.functions = functions
        self.max_depth = max_depth
        self.max_length = max_length
        self.mutation_rate = mutation_rate
        self.max_pressure = max_pressure
        self.success_ratio = success_ratio
        self.comparison_factor = comparison_factor
        self.validation_fraction = validation_fraction
        self.ordered_classes = ordered_classes
        self.pos_label = pos_label
        self.max_generations = max_generations
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.categorical = categorical
        self.missing_values = missing_values
        self.plugins = plugins
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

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

    def _search(self, training: Training, search: Search) -> FormulaModel:
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        held = training.hold_out(self.validation_fraction, search.rng("validation"))
        scaling, recipe = Scaling.to_range(training.X, SCALE), self._recipe(training.X.shape[1])
        order = self._order()
        targets = class_targets(training, order, SCALE)
        given = recipe, self.plugins or (), training, held, scaling, with_few_digits
        formulas = evolve_formulas(search, targets, *given, max_generations=self.max_generations)

        scores = FormulaModel(formulas).scores(training.X)
        thresholds: list[float] = []
        if order:
            fitted = scores[~held].T, targets["formula"][~held], training.weights[~held]
            thresholds = parts.range_thresholds(*fitted)[0].round(2).tolist()
        calibration = calibrate(scores, training, held, (0.0, SCALE))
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

    def _default_evaluations(self, training: Training) -> int:
        return int(np.clip(WORK / len(training.X), MIN_EVALUATIONS, MAX_EVALUATIONS))

    def _compile(self) -> None:
        compile_recipe(self._recipe(1))
