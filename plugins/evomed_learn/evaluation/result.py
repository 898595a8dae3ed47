"""What `evaluate` returns."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evomed import catalogue
from evomed_learn.evaluation.folds import Cohort
from evomed_learn.evaluation.intervals import Estimates, count_resamples
from evomed_learn.evaluation.names import BASELINES
from evomed_learn.evaluation.scores import Scores, Subgroup
from evomed_learn.preprocessing.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Print it, or see `to_dict`, `predictions` and `write_report`.

    Attributes
    ----------
    scores : by method: "model", "logistic", "majority" and those compared
    model : the estimator fitted to all rows, the one given if `external`, or None
    chosen : for each column, how many of the folds' models use it; None if they do not say
    notes : what the reader should know about the data and the fits
    schema : how the whole table's columns are read
    settings : the estimator's, with the folds, repeats and seed under "evaluation"
    """

    cohort: Cohort
    target: str | None
    positive: int | None
    external: bool
    scores: dict[str, Scores]
    subgroup_name: str | None
    subgroups: list[Subgroup]
    model: Any
    chosen: dict[str, int] | None
    notes: list[str]
    schema: Schema
    settings: dict[str, Any]

    @property
    def labels(self) -> list[Any]:
        return list(self.cohort.classes.tolist())

    @property
    def n_fits(self) -> int:
        return len(self.scores["model"].predictions.blocks())

    def rows_of(self, method: str = "model") -> str:
        """Which rows a method's estimates come from."""
        cohort, plan = self.cohort, self.settings["evaluation"]
        rows = f"{len(cohort.y):,} rows" + f" of {cohort.n_patients:,} patients" * cohort.grouped
        if self.external and method == "model":
            return f"external validation on {rows}, scored by the model as it was saved"
        repeats = plan["repeats"]
        repeated = {1: "", 2: ", repeated twice,"}.get(repeats, f", repeated {repeats} times,")
        table = f"that external table of {rows}" if self.external else rows
        return f"held-out rows of {plan['folds']}-fold cross-validation{repeated} on {table}"

    def predictions(self, method: str = "model") -> pd.DataFrame:
        """Each row's held-out prediction in each repeat, under the table's own index."""
        own, classes = self.scores[method].predictions, self.cohort.classes
        repeats, rows = own.folds.shape
        columns = {
            "repeat": np.repeat(np.arange(repeats) + 1, rows),
            "fold": own.folds.ravel() + 1,
            "label": np.tile(classes[self.cohort.y], repeats),
            "prediction": classes[own.decisions.ravel()],
        }
        for number, label in enumerate(self.labels):
            columns[f"probability_{label}"] = own.probabilities[..., number].ravel()
        return pd.DataFrame(columns, self.cohort.table.index[np.tile(np.arange(rows), repeats)])

    def to_dict(self) -> dict[str, Any]:
        """All estimates as plain values, as `--json` prints them."""
        methods = {name: self._method(name) for name in self.scores}
        subgroups = [
            {"name": each.name, "n_rows": each.rows, "n_patients": each.patients}
            | _plain(each.estimates)
            for each in self.subgroups
        ]
        return {
            **{name: methods.pop(name, None) for name in ("model", *BASELINES)},
            "compared": methods,
            "subgroups": subgroups,
            "classes": self.labels,
            "positive": None if self.positive is None else self.labels[self.positive],
            "n_rows": len(self.cohort.y),
            "n_patients": self.cohort.n_patients,
            "n_resamples": count_resamples(self.cohort.n_patients),
            "columns_chosen": self.chosen,
            "notes": self.notes,
            "settings": self.settings,
        }

    def write_report(
        self, path: str | os.PathLike[str], title: str | None = None, command: str | None = None
    ) -> None:
        """Write one self-contained HTML file. `command` is shown as the way to repeat it."""
        catalogue().component("write-report")(self, path, title, command)

    def __repr__(self) -> str:
        from evomed_learn.evaluation.text import evaluation_text

        return evaluation_text(self)

    def _method(self, name: str) -> dict[str, Any]:
        scores = self.scores[name]
        found = _plain(scores.estimates) | {
            "rows": self.rows_of(name),
            "confusion_matrix": scores.confusion.tolist(),
        }
        if scores.difference:
            found["difference_from_logistic"] = _plain(scores.difference)
        if scores.by_class:
            found["by_class"] = {str(self.labels[c]): _plain(f) for c, f in scores.by_class.items()}
        return found


def _plain(estimates: Estimates) -> dict[str, Any]:
    intervals = {name: each.interval and list(each.interval) for name, each in estimates.items()}
    return {name: each.value for name, each in estimates.items()} | {"intervals": intervals}
