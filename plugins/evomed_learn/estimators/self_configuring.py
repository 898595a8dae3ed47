"""Self-configuring GP (SelfCGP): formulas, with no operator to choose or tune."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evomed_learn.estimators.base import EvolvedClassifier, EvolvedRegressor
from evomed_learn.estimators.formula_mixin import FormulaMixin
from evomed_learn.estimators.formula_search import compile_recipe
from evomed_learn.estimators.search import Search, for_classes
from evomed_learn.estimators.self_configuring_search import (
    MAX_DEPTH,
    MAX_LENGTH,
    SelfConfiguringSearch,
)
from evomed_learn.formula_model import FormulaModel
from evomed_learn.tables.training import Training

POPULATION_SIZE = 500
# The default budget of each formula, in trees × rows, and its bounds in trees.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 3e9, 30_000, 300_000


class _SelfConfiguring(FormulaMixin):
    def __init__(
        self,
        *,
        population_size: int = POPULATION_SIZE,
        functions: Sequence[Any] | None = None,
        max_depth: int = MAX_DEPTH,
        max_length: int = MAX_LENGTH,
        validation_fraction: float = 0.2,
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
        self.validation_fraction = validation_fraction
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.categorical = categorical
        self.missing_values = missing_values
        self.plugins = plugins
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _method(self) -> SelfConfiguringSearch:
        caps = self.max_depth, self.max_length
        return SelfConfiguringSearch(
            self.functions, *caps, self.validation_fraction, self.plugins or ()
        )

    def _search(self, training: Training, search: Search) -> FormulaModel:
        positive = getattr(self, "positive_class_", None)
        return self._method().evolve(training, search, positive=positive)

    def _default_evaluations(self, training: Training) -> int:
        formulas = training.n_classes if training.n_classes > 2 else 1
        each = int(np.clip(WORK / len(training.X), MIN_EVALUATIONS, MAX_EVALUATIONS))
        return for_classes(formulas * each, training)

    def _compile(self) -> None:
        compile_recipe(self._method().recipe(1))


class SelfConfiguringRegressor(_SelfConfiguring, EvolvedRegressor):
    """A simplified formula, from a search that adapts its own selection, crossover and mutation.

    Parameters
    ----------
    population_size : int
    functions : list of names or plain functions, optional
        By default "add", "sub", "mul", "div", "sin" and "cos".
    max_depth : int
        The most levels of a tree in the search.
    max_length : int
        The most nodes of a formula, four of which are kept for its slope and intercept.
    validation_fraction : float
        The share of rows that is kept from the search to choose the formula; 0 for none.
    max_evaluations : int, optional
        For all formulas together. By default each gets 3e9 ÷ rows, from 30,000 to 300,000;
        more than eight formulas share what eight would get.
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
    formula_, n_nodes_, used_columns_, n_evaluations_, stop_reason_
    logbook_ : also holds each operator's probability in each generation
    """


class SelfConfiguringClassifier(_SelfConfiguring, EvolvedClassifier):
    """A simplified formula with calibrated probabilities; with three or more classes, one each.

    It predicts the most probable class. Its other parameters and its attributes, besides
    `classes_`, are those of `SelfConfiguringRegressor`.

    Parameters
    ----------
    functions : list of names or plain functions, optional
        By default "add", "sub", "mul" and "div".
    pos_label : label, optional
        Of two classes, the one that high scores stand for.
    """

    def __init__(
        self,
        *,
        population_size: int = POPULATION_SIZE,
        functions: Sequence[Any] | None = None,
        max_depth: int = MAX_DEPTH,
        max_length: int = MAX_LENGTH,
        validation_fraction: float = 0.2,
        pos_label: Any = None,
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
        super().__init__(
            population_size=population_size,
            functions=functions,
            max_depth=max_depth,
            max_length=max_length,
            validation_fraction=validation_fraction,
            max_evaluations=max_evaluations,
            max_time=max_time,
            categorical=categorical,
            missing_values=missing_values,
            plugins=plugins,
            checkpoint=checkpoint,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.pos_label = pos_label
