"""Self-configuring GP (SelfCGP): formulas, with no operator to choose or tune."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext, for_classes
from evomed_learn.methods.symbolic.description import FittedFormula
from evomed_learn.methods.symbolic.search import compile_recipe
from evomed_learn.methods.symbolic.self_configuring_search import (
    MAX_DEPTH,
    MAX_LENGTH,
    SelfConfiguringSearch,
)
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.formula import FormulaModel

POPULATION_SIZE = 500
# The default budget of each formula, in trees × rows, and its bounds in trees.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 2e8, 20_000, 40_000


@dataclass(kw_only=True, eq=False, repr=False)
class SelfConfiguringClassifier(FittedFormula, EvolvedClassifier):
    """A simplified formula with calibrated probabilities; with three or more classes, one each.

    The search adapts its own selection, crossover and mutation. The model predicts the most
    probable class.

    Parameters
    ----------
    population_size : int
    functions : list of names or plain functions, optional
        By default "add", "sub", "mul" and "div".
    max_depth : int
        The most levels of a tree in the search.
    max_length : int
        The most nodes of a formula, four of which are kept for its slope and intercept.
    validation_fraction : float
        The share of rows that is kept from the search to choose the formula; 0 for none.
    max_evaluations : int, optional
        For all formulas together. By default each gets 2e8 ÷ rows, from 20,000 to 40,000;
        more than eight formulas share what eight would get.
    pos_label : label, optional
        Of two classes, the one that high scores stand for.
    max_time, categorical, missing_values, plugins, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, formula_, n_nodes_, used_columns_, n_evaluations_, stop_reason_
    logbook_ : also holds each operator's probability in each generation
    """

    population_size: int = POPULATION_SIZE
    functions: Sequence[Any] | None = None
    max_depth: int = MAX_DEPTH
    max_length: int = MAX_LENGTH
    validation_fraction: float = 0.2

    def _method(self) -> SelfConfiguringSearch:
        caps = self.max_depth, self.max_length
        return SelfConfiguringSearch(
            self.functions, *caps, self.validation_fraction, self.plugins or (), tuned=True
        )

    def evolve_model(self, dataset: Dataset, context: FitContext) -> FormulaModel:
        return self._method().evolve(dataset, context, positive=self.positive_class_)

    def _default_evaluations(self, dataset: Dataset) -> int:
        each = int(np.clip(WORK / len(dataset.X), MIN_EVALUATIONS, MAX_EVALUATIONS))
        return for_classes(dataset.outcome.n_scores * each, dataset)

    def _compile(self) -> None:
        compile_recipe(self._method().recipe(1))
