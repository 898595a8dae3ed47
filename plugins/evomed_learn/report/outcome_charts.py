"""The charts of held-out predictions of a time to an event, or of a number. None shows a row."""

from typing import Any

import numpy as np

from evomed_learn.evaluation.prediction_groups import MIN_SIZE, group_numbers
from evomed_learn.evaluation.regression import Regression
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.survival.assessment import TimeToEvent
from evomed_learn.evaluation.survival.metrics import Horizon, kaplan_meier
from evomed_learn.report.charts import BLUE, COLOURS, GREY, GUIDE, RED, Chart, Drawing, Key, short
from evomed_learn.report.class_charts import TOPS

POINTS = 50


def survival_charts(evaluation: Evaluation, assessment: TimeToEvent) -> list[Chart]:
    return [
        _kaplan_meier(evaluation, assessment),
        *_calibration(evaluation, "risk_groups", "risk by the horizon"),
        _decision(evaluation, assessment),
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
    rows = [row for t in evaluation.performance_tables if t.key == key for _, row in t.rows]
    if not (rows := [row for row in rows if row["observed"].bounds]):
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


def _decision(evaluation: Evaluation, assessment: TimeToEvent) -> Chart:
    horizon = Horizon(evaluation.cohort.y, assessment.horizon)
    keys = {"model": Key("model", BLUE), "cox": Key("Cox regression", GREY, "dashed")}
    risks = {
        key: [said.values[:, 0] for said in evaluation.scores[name].held_out.repeats]
        for name, key in keys.items()
        if name in evaluation.scores
    }
    top = TOPS[np.searchsorted(TOPS, np.quantile(risks[keys["model"]], 0.99))]
    thresholds, share = np.linspace(0, top, POINTS + 1)[1:-1], horizon.mean(horizon.cases).value
    risks[Key("act on all", RED, "dotted")] = [np.ones(1)]
    risks[Key("act on none", "#111827", "dotted")] = [np.zeros(1)]
    drawing = Drawing("risk at which one would act", "net benefit", 0.16)
    drawing.axes.set_ylim(-0.1 * share, 1.08 * share)
    for key, repeats in risks.items():
        benefits = [[horizon.net_benefit(each, t).value for t in thresholds] for each in repeats]
        drawing.line(thresholds, np.mean(benefits, axis=0), key)
    caption = "At the horizon, allowing for censoring. Higher is better."
    return drawing.finish("Decision curve", caption)


def _residuals(evaluation: Evaluation) -> list[Chart]:
    said = evaluation.scores["model"].held_out.repeats[0]
    predicted = said.values[:, 0]
    residuals = evaluation.cohort.y - predicted
    count = np.clip(len(predicted) // (2 * MIN_SIZE), 2, 10)
    groups = np.array_split(predicted.argsort(kind="stable"), count)
    levels = np.transpose(
        [np.quantile(residuals[g], [0.05, 0.25, 0.5, 0.75, 0.95]) for g in groups]
    )
    places, along = (
        [predicted[g].mean() for g in groups],
        Drawing("predicted value", "residual", 0.16),
    )
    along.axes.axhline(0, **GUIDE)
    along.band(places, levels[0], levels[4], BLUE)
    along.band(places, levels[1], levels[3], BLUE)
    along.line(places, levels[2], Key("", BLUE), marker="o")

    ends = np.quantile(residuals, [0.01, 0.99])
    counts, edges = np.histogram(residuals.clip(*ends), 20)
    spread = Drawing("residual", "% of the rows")
    spread.axes.stairs(100 * counts / counts.sum(), edges, color=BLUE, fill=True, alpha=0.6)
    return [
        along.finish("Residuals by prediction", "The median, the middle half and the middle 90%."),
        spread.finish("Residuals", "The outer bars take in the extremes."),
    ]
