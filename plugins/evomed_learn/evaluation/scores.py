"""From held-out predictions to the estimates of methods, subgroups and existing scores."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.evaluation.assessment import Assessment
from evomed_learn.evaluation.cohort import Cohort, HeldOut, Paired, Predictions
from evomed_learn.evaluation.intervals import (
    Estimate,
    Estimates,
    Measure,
    Statistic,
    mean_of_samples,
)
from evomed_learn.evaluation.subgroups import MAX_SUBGROUPS
from evomed_learn.io.spellings import Cells, read_numbers
from evomed_learn.preprocessing.summaries import MIN_DESCRIBED


class Scores(NamedTuple):
    """One method's results. `difference` is this method minus the first baseline."""

    estimates: Estimates
    difference: Estimates
    held_out: HeldOut


class Subgroup(NamedTuple):
    """The model's results in some of the rows. A very small subgroup has just its size."""

    name: str
    rows: int
    patients: int
    events: int | None = None
    estimates: Mapping[str, Estimate] = {}


class Breakdown(NamedTuple):
    """The subgroups of one column. `mean` is over them, if they are a sample of sites."""

    column: str
    subgroups: list[Subgroup]
    mean: Estimates


class ExistingScore(NamedTuple):
    """`results` has the model's, the score's and their difference, on the `rows` with a score."""

    name: str
    rows: Array
    held_out: HeldOut
    results: Paired


def score_methods(
    cohort: Cohort, assessment: Assessment, held_out: Mapping[str, HeldOut]
) -> dict[str, Scores]:
    first, *_, last = assessment.baselines
    scores, reference = {}, dict[str, Statistic]()
    for method in sorted(held_out, key=lambda name: name != first):
        own = dict(cohort.statistics(held_out[method], assessment.measure))
        estimates = {name: own[name].estimate() for name in assessment.metrics}
        if method == last:
            # What it gets right or wrong for everyone is no matter of chance.
            fixed = (name for name, each in estimates.items() if each.value in (0, 0.5, 1))
            estimates |= {name: Estimate(estimates[name].value) for name in fixed}
        difference = {name: own[name].minus(each) for name, each in reference.items()}
        scores[method] = Scores(estimates, difference, held_out[method])
        reference = own if method == first else reference
    return {
        name: scores[name] for name in ("model", *assessment.baselines, *held_out) if name in scores
    }


def break_down(
    cohort: Cohort,
    assessment: Assessment,
    held_out: HeldOut,
    column: str,
    masks: Mapping[str, Array],
    *,
    with_mean: bool = False,
) -> Breakdown:
    subgroups, events = [], assessment.events(cohort.y)
    measured: list[dict[str, Statistic]] = []
    for name, rows in masks.items():
        found = Subgroup(name, int(rows.sum()), cohort.count_patients(rows))
        # Estimates of fewer patients say little, and would give those patients' outcomes away.
        if found.patients >= MIN_DESCRIBED:
            measured.append(dict(cohort.statistics(held_out, assessment.measure, rows)))
            found = found._replace(
                events=None if events is None else cohort.count_patients(rows & events),
                estimates={name: measured[-1][name].estimate() for name in assessment.metrics},
            )
        subgroups.append(found)
    averaged = assessment.metrics if with_mean else ()
    mean = {name: mean_of_samples([each[name] for each in measured]) for name in averaged}
    return Breakdown(column, subgroups, mean)


def read_score(
    name: str, series: pd.Series, cohort: Cohort, assessment: Assessment
) -> tuple[Array, Array]:
    """A mask of the rows that have an existing score, and what it predicts for all rows."""
    cells = Cells(series)
    if cells.are_mostly_numbers():
        design = read_numbers(name, series, ())[:, None]
    elif len(cells.tally()) <= MAX_SUBGROUPS:
        levels = cells.number_rows()[:, None]
        design = np.where(np.isnan(levels), np.nan, levels == np.unique(levels[levels >= 0]))
    else:
        raise EvomedError(f"the score {name!r} has neither numbers nor a few categories")
    rows = ~np.isnan(design[:, 0])
    if cohort.count_patients(rows) < MIN_DESCRIBED or not np.ptp(design[rows], axis=0).any():
        raise EvomedError(f"the score {name!r} must vary among {MIN_DESCRIBED} patients or more")
    known = assessment.from_score(design[rows], cohort.y[rows])
    values = np.zeros((len(rows), known.shape[1]))
    values[rows] = known
    return rows, values


def compare_score(
    cohort: Cohort, assessment: Assessment, model: HeldOut, name: str, rows: Array, values: Array
) -> ExistingScore:
    """The score gets the model's folds, so that both are judged on the same pairs of patients."""
    score = HeldOut([each._replace(values=values) for each in model.repeats])

    def measuring(said: Predictions, y: Array) -> Iterator[tuple[str, Measure]]:
        yield from assessment.measure_score(said, y)
        if event := assessment.predicted_event(y):
            for each in event.round_thresholds:
                found = event.net_benefit(said.values[:, assessment.positive], each)
                yield f"Net benefit at a risk of {100 * each:g}%", found

    return ExistingScore(name, rows, score, cohort.paired(model, score, measuring, rows))
