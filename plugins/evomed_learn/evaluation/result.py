"""What `evaluate` returns."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError, catalogue
from evomed_learn.evaluation import effect_tables, prose, tables, text
from evomed_learn.evaluation.assessment import Assessment
from evomed_learn.evaluation.cohort import Cohort
from evomed_learn.evaluation.cohort_table import cohort_table
from evomed_learn.evaluation.effects import Effects, find_effects
from evomed_learn.evaluation.folds import Fitting
from evomed_learn.evaluation.intervals import plain_estimates
from evomed_learn.evaluation.names import DEFAULT_REFITS
from evomed_learn.evaluation.scores import Breakdown, ExistingScore, Scores
from evomed_learn.evaluation.table import Table
from evomed_learn.evaluation.wrappers import layers
from evomed_learn.preprocessing.schema import Schema
from evomed_learn.preprocessing.summaries import MAX_COLUMNS


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Print it, show it in a notebook, or use the methods below.

    Attributes
    ----------
    model : the estimator fitted to all rows, the one given if `external`, or None
    n_left_out : how many rows of an external table the model gives no score; they are in no result
    scores : by method: "model", the baselines and those compared
    chosen : for each column, how many of the folds' models use it; None if they do not say
    notes : what the reader should know about the data and the fits
    schema : how the whole table's columns are read
    settings : the estimator's, with the folds, repeats, refits and seed under "evaluation"
    """

    fitting: Fitting
    estimator: Any
    target: str | None
    external: bool
    n_left_out: int
    scores: dict[str, Scores]
    existing_scores: list[ExistingScore]
    breakdowns: list[Breakdown]
    sites: Breakdown | None
    model: Any
    chosen: dict[str, int] | None
    notes: list[str]
    schema: Schema
    settings: dict[str, Any]

    def predictions(self, method: str = "model") -> pd.DataFrame:
        """Each row's held-out prediction in each repeat, under the table's own index."""
        return pd.concat(
            pd.DataFrame(
                {"repeat": number, "fold": said.folds + 1}
                | self.assessment.prediction_columns(said, self.cohort.y),
                self.cohort.table.index,
            )
            for number, said in enumerate(self.scores[method].held_out.repeats, 1)
        )

    def effects(self) -> pd.DataFrame:
        """The model's odds ratios for a round step of each column, with intervals.

        The first call of this, `tables`, `to_dict` or `write_report` runs the refits.
        """
        if self.found_effects is None:
            raise EvomedError("effects need the model fitted to all rows; pass refit=True")
        return effect_tables.effects_table(self, self.found_effects).to_frame()

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the report, unrounded."""
        return {key: table.to_frame() for key, table in self.all_tables.items()}

    def summary(self) -> list[str]:
        """The main findings in words."""
        return list(prose.findings(self))

    def methods(self) -> str:
        """A paragraph for a paper, which states what this evaluation did."""
        return prose.methods_paragraph(self)

    def to_dict(self) -> dict[str, Any]:
        """All results as plain values, as `--json` prints them."""
        methods = {name: self._method(name) for name in self.scores}
        subgroups = [
            {"column": column, "name": each.name, "n_rows": each.rows}
            | {"n_patients": each.patients, "n_events": each.events}
            | plain_estimates(each.estimates)
            for column, subgroups, _ in self.breakdowns
            for each in subgroups
        ]
        return {
            **{name: methods.pop(name, None) for name in ("model", *self.assessment.baselines)},
            "compared": methods,
            "subgroups": subgroups,
            **self.assessment.details(self),
            "n_rows": len(self.cohort.y),
            "n_rows_left_out": self.n_left_out,
            "n_patients": self.cohort.n_patients,
            "columns_chosen": self.chosen,
            "summary": self.summary(),
            "methods": self.methods(),
            "tables": {key: table.records() for key, table in self.all_tables.items()},
            "notes": self.notes,
            "settings": self.settings,
        }

    def write_report(
        self, path: str | os.PathLike[str], title: str | None = None, command: str | None = None
    ) -> None:
        """Write one self-contained HTML file. `command` is shown as the way to repeat it."""
        catalogue().component("write-report")(self, path, title, command)

    def __repr__(self) -> str:
        return text.as_text(self.summary(), self.performance_tables, self.notes)

    def _repr_html_(self) -> str:
        return text.as_html(self.summary(), self.performance_tables, self.notes)

    @property
    def cohort(self) -> Cohort:
        return self.fitting.cohort

    @property
    def assessment(self) -> Assessment:
        return self.fitting.assessment

    @property
    def n_fits(self) -> int:
        return sum(len(np.unique(each.folds)) for each in self.scores["model"].held_out.repeats)

    @property
    def used_columns(self) -> list[str]:
        """All of them, for a model that does not say; without a model, those of the folds'."""
        if self.model is None and self.chosen is not None:
            return list(self.chosen)
        return getattr(self.model, "used_columns_", [each.name for each in self.schema.columns])

    @cached_property
    def found_effects(self) -> Effects | None:
        if self.model is None:
            return None
        plan, used = self.settings["evaluation"], set(self.used_columns)
        n_refits = 0 if self.external else plan["refits"]
        if n_refits is None:
            *_, inner = layers(self.model)
            is_additive = hasattr(getattr(inner, "model_", None), "sums") or hasattr(inner, "coef_")
            n_refits = DEFAULT_REFITS * is_additive
        columns = [column for column in self.schema.columns if column.name in used][:MAX_COLUMNS]
        return find_effects(self.fitting, self.model, columns, n_refits, plan["seed"])

    @cached_property
    def performance_tables(self) -> dict[str, Table]:
        return _by_key(
            tables.performance(self),
            tables.compared(self),
            *(tables.against_score(self, score) for score in self.existing_scores),
            *self.assessment.tables(self),
            *(tables.by_subgroup(self, each) for each in (self.sites, *self.breakdowns) if each),
        )

    @cached_property
    def all_tables(self) -> dict[str, Table]:
        found = self.found_effects
        return _by_key(
            cohort_table(self),
            *self.performance_tables.values(),
            effect_tables.selection_table(self, found),
            effect_tables.effects_table(self, found) if found else None,
            effect_tables.stability_table(found) if found else None,
        )

    def rows_of(self, method: str = "model") -> str:
        """Which rows a method's estimates come from."""
        cohort, plan = self.cohort, self.settings["evaluation"]
        rows = f"{len(cohort.y):,} rows" + f" of {cohort.n_patients:,} patients" * cohort.grouped
        if self.external and method == "model":
            others = f", without {self.n_left_out:,} that it gives no score" * bool(self.n_left_out)
            return f"external validation on {rows}, scored by the model as it was saved{others}"
        repeats = plan["repeats"]
        repeated = {1: "", 2: ", repeated twice,"}.get(repeats, f", repeated {repeats} times,")
        table = f"that external table of {rows}" if self.external else rows
        return f"held-out rows of {plan['folds']}-fold cross-validation{repeated} on {table}"

    def _method(self, name: str) -> dict[str, Any]:
        scores = self.scores[name]
        found = plain_estimates(scores.estimates) | {"rows": self.rows_of(name)}
        if gaps := scores.difference:
            found[f"difference_from_{self.assessment.baselines[0]}"] = plain_estimates(gaps)
        return found | self.assessment.details(self, name)


def _by_key(*made: Table | None) -> dict[str, Table]:
    return {table.key: table for table in made if table and table.rows}
