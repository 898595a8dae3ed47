"""The tables that only a classifier's evaluation has."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evomed import Array
from evomed_learn.evaluation.classes import curves
from evomed_learn.evaluation.classes.metrics import against_rest
from evomed_learn.evaluation.classes.sample_size import null_loss, riley
from evomed_learn.evaluation.cohort import Predictions
from evomed_learn.evaluation.intervals import Estimate, Estimates
from evomed_learn.evaluation.names import title_of
from evomed_learn.evaluation.risks import log_odds
from evomed_learn.evaluation.table import Cell, Table, cell, count
from evomed_learn.evaluation.tables import cells, source, titles
from evomed_learn.models.pooling import pool_by_patient
from evomed_learn.preprocessing.columns import CategoryColumn

if TYPE_CHECKING:
    from evomed_learn.evaluation.result import Evaluation

# Of the calibration curve's points, the 5th, 25th, 50th, 75th and 95th centile.
CENTILES = [1, 9, 19, 29, 37]


def confusion_matrix(evaluation: "Evaluation", method: str) -> Array:
    """Rows by true and predicted class, as the mean over the repeats."""
    y, n = evaluation.cohort.y, len(evaluation.cohort.outcome.classes)
    repeats = evaluation.scores[method].held_out.repeats
    counts = [np.bincount(y * n + said.decisions, minlength=n**2) for said in repeats]
    return np.asarray(np.mean(counts, axis=0).reshape(n, n))


def class_estimates(evaluation: "Evaluation", method: str) -> dict[str, Estimates]:
    """Of more than two classes, each against the rest."""
    cohort, held_out = evaluation.cohort, evaluation.scores[method].held_out
    labels = cohort.outcome.classes.tolist()
    return {
        str(labels[c]): cohort.estimates(held_out, partial(against_rest, c=c))
        for c in (np.unique(cohort.y) if len(labels) > 2 else ())
    }


def confusion(evaluation: "Evaluation") -> Table:
    labels = list(map(str, evaluation.cohort.outcome.classes.tolist()))
    caption = f"Rows by true class (down) and the model's prediction (across). {source(evaluation)}"
    if len(evaluation.scores["model"].held_out.repeats) > 1:
        caption += " Counts are means over the repeats."
    header = {f"predicted_{label}": f"predicted {label}" for label in labels}
    if len(labels) > 3:
        header = {key: str(number) for number, key in enumerate(header, 1)}
        labels = [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    rows = [
        (label, dict(zip(header, map(count, row), strict=True)))
        for label, row in zip(labels, confusion_matrix(evaluation, "model").tolist(), strict=True)
    ]
    return Table("confusion", "Confusion matrix", caption, header, rows)


def by_class(evaluation: "Evaluation") -> Table:
    metrics = evaluation.assessment.metrics
    names = "auc", "sensitivity", "specificity", "ppv", "calibration_slope", "observed_expected"
    rows = [(k, cells(metrics, each)) for k, each in class_estimates(evaluation, "model").items()]
    caption = f"The model, with each class against the rest. {source(evaluation)}"
    return Table("classes", "By class", caption, titles(metrics, names), rows)


def by_patient(evaluation: "Evaluation") -> Table | None:
    """Where a patient has several rows, such as slices, and one label."""
    cohort, assessment = evaluation.cohort, evaluation.assessment
    _, first, sizes = np.unique(cohort.patients, return_index=True, return_counts=True)
    if sizes.max() == 1 or (cohort.y[first][cohort.patients] != cohort.y).any():
        return None

    def pooled(said: Predictions) -> Predictions:
        each = pool_by_patient(said.values, said.decisions, cohort.patients, len(first))
        return Predictions(*each, said.folds[first])

    patients = replace(cohort, y=cohort.y[first], patients=np.arange(len(first)))
    rows = []
    for method, (_, _, own) in evaluation.scores.items():
        if method != assessment.baselines[-1]:
            held_out = own._replace(repeats=list(map(pooled, own.repeats)))
            found = patients.estimates(held_out, assessment.measure)
            rows.append((title_of(method), cells(assessment.metrics, found)))
    caption = (
        f"Each of the {len(first):,} patients counts once, with the mean of their rows' risks and "
        f"the class that most of their rows got. {source(evaluation)}"
    )
    header = titles(assessment.metrics, ["auc", "sensitivity", "specificity", "accuracy"])
    return Table("patients", "By patient", caption, header, rows)


def calibration(evaluation: "Evaluation", c: int) -> Table | None:
    curve = curves.calibration(evaluation.cohort, evaluation.scores["model"].held_out, c)
    if curve is None:
        return None
    rows = [
        (
            f"{curves.QUANTILES[n]:.0%}".replace("%", "th centile of risk"),
            {"predicted": cell(Estimate(predicted)), "observed": cell(Estimate(seen, (low, high)))},
        )
        for n in CENTILES
        for predicted, seen, low, high in [np.array(curve)[:, n].tolist()]
    ]
    caption = f"Points of the model's smooth calibration curve. {source(evaluation)}"
    header = {"predicted": "Predicted", "observed": "Observed"}
    return Table("calibration", "Predicted and observed risk", caption, header, rows)


def sample_size(evaluation: "Evaluation", c: int) -> Table:
    cohort, ill = evaluation.cohort, evaluation.cohort.y == c
    events, prevalence = min(map(cohort.count_patients, (ill, ~ill))), float(ill.mean())
    n_parameters = sum(
        len(column.categories) - 1 if isinstance(column, CategoryColumn) else 1
        for column in evaluation.schema.columns
    )
    z = log_odds(evaluation.scores["model"].held_out.output(c))
    loss = np.logaddexp(0, np.where(ill, -z, z)).mean()
    found = riley(n_parameters, prevalence, 1 - math.exp(2 * (loss - null_loss(prevalence))))
    values: dict[str, Cell] = {
        "Patients": count(cohort.n_patients),
        "Events, or non-events if fewer": count(events),
        "Candidate parameters": count(n_parameters),
        "Events for each candidate parameter": count(events / n_parameters),
        "Cox-Snell R² assumed": cell(Estimate(found.r2)),
        **{f"Patients needed for {aim}": count(n) for aim, n in found.needed.items()},
        "Patients needed": count(max(found.needed.values())),
    }
    caption = (
        f"By the criteria of Riley et al., for '{cohort.outcome.classes[c]}' against the rest. "
        "R² is the cross-validated one, but at least 15% of its maximum. A measurement counts "
        "as one parameter; a search among shapes spends more, so these sizes are lower limits."
    )
    rows = [(name, {"value": each}) for name, each in values.items()]
    return Table("sample_size", "Sample size", caption, {"value": ""}, rows)
