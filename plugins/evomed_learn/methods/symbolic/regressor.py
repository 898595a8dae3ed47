"""Symbolic regression: an equation for a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import check_number
from evomed_learn.methods.base import EvolvedRegressor
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.recipes import owner_of
from evomed_learn.methods.symbolic.description import FittedEquation
from evomed_learn.methods.symbolic.equation_search import FUNCTIONS, EquationSearch
from evomed_learn.methods.symbolic.search import compile_recipe
from evomed_learn.methods.symbolic.self_configuring_search import SelfConfiguringSearch
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.models.formula import EquationModel, Formula
from evomed_plugins.expressions import EXACT

# The default budget in trees × rows, and its bounds in trees.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 3e8, 100_000, 500_000


@dataclass(kw_only=True, eq=False, repr=False)
class SelfConfiguringRegressor(FittedEquation, EvolvedRegressor):
    """An equation, from a search that fits its constants and adapts its own operators.

    Parameters
    ----------
    population_size : int
    functions : list of names or plain functions, optional
        By default "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin" and "cos".
    max_depth : int
        The most levels of a tree in the search.
    max_length : int
        The most nodes of an equation, four of which are kept for its slope and intercept.
    validation_fraction : float
        The share of rows that is kept from the search to choose the equation. With 0, an
        information criterion chooses.
    max_evaluations : int, optional
        By default 3e8 ÷ rows, from 100,000 to 500,000. An exact fit ends the search sooner.
    max_time, categorical, missing_values, plugins, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    formula_, front_, n_nodes_, used_columns_, n_evaluations_, stop_reason_
    logbook_ : also holds each operator's probability in each generation
    """

    population_size: int = 500
    functions: Sequence[Any] | None = None
    max_depth: int = 10
    max_length: int = 40
    validation_fraction: float = 0.0

    def _method(self) -> EquationSearch:
        functions = FUNCTIONS if self.functions is None else self.functions
        return EquationSearch(functions, self.max_depth, self.max_length, self.plugins or ())

    def evolve_model(self, dataset: Dataset, context: FitContext) -> EquationModel:
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        method = self._method()
        if owner_of("evaluate", self.plugins):
            # Least squares would undo what the user's own fitness has found.
            given = self.max_depth, self.max_length, self.validation_fraction, method.plugins
            search = SelfConfiguringSearch(method.functions, *given)
            return EquationModel(search.evolve(dataset, context).formulas)
        held = hold_out(dataset, self.validation_fraction, context.rng("validation"))
        chosen, front = method.evolve(dataset, held, context)
        self.schema_ = self.schema_.extrapolating(chosen.error <= EXACT)
        models = tuple(EquationModel((Formula(each),), error=error) for each, error, _ in front)
        return EquationModel((Formula(chosen.expression),), error=chosen.error, front=models)

    def _default_evaluations(self, dataset: Dataset) -> int:
        return int(np.clip(WORK / len(dataset.X), MIN_EVALUATIONS, MAX_EVALUATIONS))

    def _compile(self) -> None:
        compile_recipe(self._method().recipe(1))
