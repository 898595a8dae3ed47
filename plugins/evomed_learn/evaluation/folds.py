"""Fitting every method in each fold, and scoring the rows that it has not seen."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from evomed import Array, EvomedError, map_plugin
from evomed_learn.evaluation.assessment import Assessment
from evomed_learn.evaluation.cohort import Cohort, HeldOut, Predictions
from evomed_learn.evaluation.names import title_of
from evomed_learn.evaluation.wrappers import fit_with_groups, set_everywhere
from evomed_learn.notices import noting, numbering_rows, without_notices
from evomed_learn.preprocessing.remarks import from_training_table


class Task(NamedTuple):
    """One fit. Without a fold it is the fit to all rows, which is not scored."""

    method: str
    repeat: int = 0
    fold: int | None = None


class Fit(NamedTuple):
    """What a task found. `columns` is None for a model that does not say which it uses."""

    notices: list[str]
    columns: list[str] | None
    stop_reason: str | None
    scored: tuple[Array, Array] | None = None
    model: Any = None


@dataclass(frozen=True, eq=False)
class Fitting:
    """What all fits of an evaluation share."""

    cohort: Cohort
    assessment: Assessment
    n_jobs: int | None
    verbose: bool

    def fit(self, estimator: Any, rows: Array, *, in_parallel: bool) -> Any:
        """A copy, fitted to the rows at these positions."""
        cohort = self.cohort
        model = set_everywhere(clone(estimator), verbose=False)
        if in_parallel:
            set_everywhere(model, n_jobs=None)
        y, groups = self.assessment.target(cohort.y[rows]), cohort.patients[rows]
        with numbering_rows(rows), from_training_table():
            fit_with_groups(model, cohort.table.iloc[rows], y, groups if cohort.grouped else None)
        return model

    def score(self, model: Any, rows: Any = slice(None)) -> tuple[Array, Array]:
        table = self.cohort.table.iloc[rows]
        values = self.assessment.values(model, table)
        with without_notices():
            return values, self.assessment.decisions(model, table)


@dataclass(frozen=True, eq=False)
class Plan:
    """`folds` has each row's fold in each repeat; if `sites` names them, they are sites."""

    fitting: Fitting
    methods: Mapping[str, Any]
    folds: Array
    sites: tuple[str, ...] = ()

    def run(self, *, refit: bool = False) -> dict[Task, Fit]:
        tasks = [Task("model")] if refit else []
        tasks += [
            Task(method, repeat, int(fold))
            for method in self.methods
            for repeat, folds in enumerate(self.folds)
            for fold in np.unique(folds)
        ]
        # Starting workers takes longer than the baselines alone do.
        if self.methods.keys() <= set(self.fitting.assessment.baselines):
            return {task: _fit((self, False), task) for task in tasks}
        pool = map_plugin(self.fitting.n_jobs)
        return dict(zip(tasks, pool.map(_fit, (self, pool.workers > 1), tasks), strict=True))

    def gather(self, method: str, fits: Mapping[Task, Fit]) -> HeldOut:
        repeats = []
        for repeat, folds in enumerate(self.folds):
            scored: Any = [fits[Task(method, repeat, fold)].scored for fold in np.unique(folds)]
            places = folds.argsort(kind="stable").argsort()
            values, decisions = (np.concatenate(each)[places] for each in zip(*scored, strict=True))
            repeats.append(Predictions(values, decisions, folds))
        # Each site is reported alone, and its model has seen none of it.
        return HeldOut(repeats, fixed=bool(self.sites))

    def describe(self, task: Task) -> str:
        where = "all rows"
        if task.fold is not None:
            where = f"repeat {task.repeat + 1}, fold {task.fold + 1}"
            where = f"all sites but {self.sites[task.fold]!r}" if self.sites else where
        return f"{title_of(task.method)} on {where}"


def _fit(shared: tuple[Plan, bool], task: Task) -> Fit:
    plan, in_parallel = shared
    fitting, estimator = plan.fitting, plan.methods[task.method]
    # The fit to all rows has no fold, and so holds none out.
    held = np.flatnonzero(plan.folds[task.repeat] == task.fold)
    # A patient may have been seen at two sites.
    known = np.flatnonzero(~np.isin(fitting.cohort.patients, fitting.cohort.patients[held]))
    if (journal := getattr(estimator, "checkpoint", None)) is not None and task.fold is not None:
        # A journal belongs to one set of rows.
        method = "site" if plan.sites else re.sub(r"\W", "-", task.method)
        journal = f"{journal}.{method}-{task.repeat + 1}-{task.fold + 1}"
        estimator = clone(estimator).set_params(checkpoint=journal)
    heard: list[str] = []
    try:
        with noting(heard):
            model = fitting.fit(estimator, known, in_parallel=in_parallel)
        fit = Fit(
            heard, getattr(model, "used_columns_", None), getattr(model, "stop_reason_", None)
        )
        if task.fold is None:
            fit = fit._replace(model=model)
        else:
            # That a rare category or a missing value is new to a fold says nothing about the data.
            with without_notices(), from_training_table(), numbering_rows(held):
                fit = fit._replace(scored=fitting.score(model, held))
    except EvomedError as error:
        raise EvomedError(f"{error} (while fitting {plan.describe(task)})") from error
    if task.method in (*fitting.assessment.baselines, *fitting.assessment.optional_baselines):
        # A baseline's notices would repeat the model's.
        return fit._replace(notices=[])
    if fitting.verbose:
        print(f"evomed: fitted {plan.describe(task)}", file=sys.stderr)
    return fit
