"""The charts of held-out predictions of a time to an event, or of a number. None shows a row."""

from typing import Any

import numpy as np

from evomed_learn.evaluation.prediction_groups import MIN_SIZE, group_numbers
from evomed_learn.evaluation.regression import Regression
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.survival.assessment import TimeToEvent
from evomed_learn.evaluation.survival.metrics import kaplan_meier
from evomed_learn.report.charts import BLUE, COLOURS, GUIDE, Chart, Drawing, Key, short
from evomed_learn.report.risk_charts import by_method, decision_curve

POINTS = 50


def survival_charts(evaluation: Evaluation, assessment: TimeToEvent) -> list[Chart]:
    return [
        _kaplan_meier(evaluation, assessment),
        *_calibration(evaluation, "risk_groups", "risk by the horizon"),
        decision_curve(by_method(evaluation, assessment.predicted_event(evaluation.cohort.y), 0)),
    ]


def regression_charts(evaluation: Evaluation, _: Regression) -> list[Chart]:
    return [*_calibration(evaluation, "prediction_groups", "value"), *_residuals(evaluation)]


def _kaplan_meier(evaluation: Evaluation, assessment: TimeToEvent) -> Chart:
    y, said = evaluation.cohort.y, evaluation.scores["model"].held_out.repeats[0]
    drawing = Drawing(short(assessment.time_column), "share without the event")
    numbers = group_numbers(evaluation, said)
    groups = np.flatnonzero(np.bincount(numbers) >= MIN_SIZE // 2)
    for place, (group, colour) in enumerate(zip(groups, COLOURS, strict=False), 1):
        own = y[numbers == group]
        times = np.linspace(0, np.sort(own[:, 1])[-(MIN_SIZE // 4)], POINTS)
        drawing.line(times, kaplan_meier(own, times), Key(f"group {place}", colour))
        expected = 1 - said.values[numbers == group, 0].mean()
        drawing.axes.plot(assessment.horizon, expected, "o", color=colour, markersize=6)
    drawing.axes.axvline(assessment.horizon, **GUIDE)
    caption = (
        "Kaplan-Meier curves, from the lowest predicted risks to the highest. The dots are what "
        f"the model predicts at the horizon. A curve ends with its last {MIN_SIZE // 4} rows."
    )
    return drawing.finish("Survival by risk group", caption)


def _calibration(evaluation: Evaluation, key: str, what: str) -> list[Chart]:
    table = evaluation.performance_tables.get(key)
    if not table or not (rows := [row for _, row in table.rows if row["observed"].bounds]):
        return []
    predicted, observed = ([row[name].value for row in rows] for name in ("predicted", "observed"))
    bounds: Any = np.transpose([row["observed"].bounds for row in rows])
    drawing = Drawing(f"predicted {what}", f"observed {what}", 0.16)
    ends = min(*predicted, bounds.min()), max(*predicted, bounds.max())
    drawing.axes.plot(ends, ends, **GUIDE)
    drawing.axes.vlines(predicted, *bounds, color=BLUE)
    drawing.line(predicted, observed, Key("", BLUE), marker="o")
    caption = "Groups by prediction, with 95% intervals. On the diagonal, predictions are right."
    return [drawing.finish("Calibration", caption)]


def _residuals(evaluation: Evaluation) -> list[Chart]:
    said = evaluation.scores["model"].held_out.repeats[0]
    predicted = said.values[:, 0]
    residuals = evaluation.cohort.y - predicted
    count = np.clip(len(predicted) // (2 * MIN_SIZE), 2, 10)
    groups = np.array_split(predicted.argsort(kind="stable"), count)
    levels = np.array([np.quantile(residuals[g], [0.05, 0.25, 0.5, 0.75, 0.95]) for g in groups]).T
    places = [predicted[g].mean() for g in groups]
    along = Drawing("predicted value", "residual", 0.16)
    along.axes.axhline(0, **GUIDE)
    along.band(places, levels[0], levels[4], BLUE)
    along.band(places, levels[1], levels[3], BLUE)
    along.line(places, levels[2], Key("", BLUE), marker="o")

    edges = np.histogram_bin_edges(np.quantile(residuals, [0.01, 0.99]), 20)
    spread = Drawing("residual", "% of the rows")
    spread.histogram(residuals, edges, Key("", BLUE))
    return [
        along.finish("Residuals by prediction", "The median, the middle half and the middle 90%."),
        spread.finish("Residuals", "The outer bars take in the extremes."),
    ]
