"""Cross-validation: splitting patients into folds, and fitting every method in each."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evomed import Array, EvomedError, map_plugin
from evomed_learn.evaluation.baselines import Baseline
from evomed_learn.evaluation.metrics import Predictions
from evomed_learn.evaluation.names import title_of
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import complete_folds
from evomed_learn.notices import listing, noting, numbering_rows, without_notices
from evomed_learn.outcomes.base import Outcome
from evomed_learn.preprocessing.remarks import from_training_table


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows of an evaluation, with each one's class and patient as numbers."""

    table: pd.DataFrame
    y: Array
    outcome: Outcome
    patients: Array
    grouped: bool

    @property
    def classes(self) -> Array:
        return self.outcome.classes

    @property
    def n_patients(self) -> int:
        return int(self.patients.max()) + 1

    def count_patients(self, rows: Array) -> int:
        return len(np.unique(self.patients[rows]))

    def split(self, n_folds: int, repeats: int, rng: np.random.Generator) -> Array:
        """Each row's fold in each repeat. Every class is among every fold's training rows."""
        sizes = {c: self.count_patients(self.y == c) for c in np.unique(self.y)}
        if len(sizes) < 2:
            raise EvomedError(f"there is only one class, {listing(self.classes[list(sizes)])}")
        if n_folds > max(sizes.values()):
            raise EvomedError(
                f"{n_folds} folds are too many: no class has over {max(sizes.values())} patients"
            )
        no_features, weights = np.empty((len(self.y), 0)), np.ones(len(self.y))
        rows = Dataset(no_features, self.y, weights, self.patients, self.outcome)
        return np.array([complete_folds(rows, n_folds, rng) for _ in range(repeats)])


class Task(NamedTuple):
    """One fit. Without a fold it is the fit to all rows, which is not scored."""

    method: str
    repeat: int = 0
    fold: int | None = None

    def __str__(self) -> str:
        where = (
            "all rows" if self.fold is None else f"repeat {self.repeat + 1}, fold {self.fold + 1}"
        )
        return f"{title_of(self.method)} on {where}"


class Fit(NamedTuple):
    """What a task found. `columns` is None for a model that does not say which it uses."""

    notices: list[str]
    columns: list[str] | None
    stop_reason: str | None
    scored: tuple[Array, Array] | None = None
    model: Any = None


@dataclass(frozen=True, eq=False)
class Plan:
    cohort: Cohort
    methods: Mapping[str, Any]
    folds: Array
    verbose: bool

    def run(self, n_jobs: int | None, *, refit: bool) -> dict[Task, Fit]:
        tasks = [Task("model")] if refit else []
        tasks += [
            Task(method, repeat, int(fold))
            for method in self.methods
            for repeat, folds in enumerate(self.folds)
            for fold in np.unique(folds)
        ]
        pool = map_plugin(n_jobs)
        # Starting workers takes longer than the baselines alone do.
        if self.methods.keys() <= {"logistic", "majority"}:
            return {task: _fit((self, False), task) for task in tasks}
        fits = pool.map(_fit, (self, pool.workers > 1), tasks)
        return dict(zip(tasks, fits, strict=True))

    def gather(self, method: str, fits: Mapping[Task, Fit]) -> Predictions:
        probabilities = np.zeros((*self.folds.shape, len(self.cohort.classes)))
        decisions = np.zeros_like(self.folds)
        for task, fit in fits.items():
            if task.method == method and fit.scored:
                rows = task.repeat, self.folds[task.repeat] == task.fold
                probabilities[rows], decisions[rows] = fit.scored
        return Predictions(probabilities, decisions, self.folds)


def score(model: Any, table: pd.DataFrame, classes: Array) -> tuple[Array, Array]:
    """The probability of each of `classes`, and the number of the one that the model says."""
    index, probabilities = pd.Index(classes), np.zeros((len(table), len(classes)))
    probabilities[:, index.get_indexer(model.classes_)] = model.predict_proba(table)
    if not np.isfinite(probabilities).all():
        raise EvomedError(f"the {type(model).__name__} gave a probability that is no number")
    with without_notices():
        return probabilities, index.get_indexer(model.predict(table))


def _fit(shared: tuple[Plan, bool], task: Task) -> Fit:
    plan, in_parallel = shared
    cohort, model = plan.cohort, clone(plan.methods[task.method])
    # The fit to all rows has no fold, and so holds none out.
    held = plan.folds[task.repeat] == task.fold
    known = np.flatnonzero(~held)
    model.set_params(**_running_settings(model.get_params(deep=False), task, in_parallel))
    given = {}
    if cohort.grouped and has_fit_parameter(model, "groups"):
        given["groups"] = cohort.patients[known]
    try:
        with noting(heard := list[str]()), numbering_rows(known):
            model.fit(cohort.table.iloc[known], cohort.classes[cohort.y[known]], **given)
        reason = getattr(model, "stop_reason_", None)
        fit = Fit(
            [] if isinstance(model, Baseline) else heard,
            getattr(model, "used_columns_", None),
            reason,
        )
        if task.fold is None:
            fit = fit._replace(model=model)
        else:
            # That a rare category or missing is new to a fold says nothing about the data.
            with without_notices(), from_training_table(), numbering_rows(np.flatnonzero(held)):
                fit = fit._replace(scored=score(model, cohort.table[held], cohort.classes))
    except EvomedError as error:
        raise EvomedError(f"{error} (while fitting {task})") from error
    if plan.verbose and not isinstance(model, Baseline):
        print(f"evomed: fitted {task}", file=sys.stderr)
    return fit


def _running_settings(own: Mapping[str, Any], task: Task, in_parallel: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {"verbose": 0} | ({"n_jobs": None} if in_parallel else {})
    if own.get("checkpoint") is not None and task.fold is not None:
        # A journal belongs to one set of rows.
        method = re.sub(r"\W", "-", task.method)
        settings["checkpoint"] = f"{own['checkpoint']}.{method}-{task.repeat + 1}-{task.fold + 1}"
    return {name: value for name, value in settings.items() if name in own}
