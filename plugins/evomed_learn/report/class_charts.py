"""The charts of a classifier's held-out predictions.

With a positive class they set the model beside logistic regression. Without, they show the
model with a line for each class.
"""

from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.evaluation.classes import curves
from evomed_learn.evaluation.classes.assessment import Classification
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.risks import Event
from evomed_learn.report.charts import BLUE, COLOURS, GUIDE, RED, Chart, Drawing, Key, short
from evomed_learn.report.risk_charts import Series, by_method, decision_curve, risk_axis, top_above

UNIT = -0.02, 1.02


def class_charts(evaluation: Evaluation, assessment: Classification) -> list[Chart]:
    series, several = _series(evaluation, assessment), assessment.positive is None
    if not series:
        return []
    labels, axis = assessment.labels, risk_axis(series)
    charts = [
        _roc(evaluation, series, several),
        _calibration(evaluation, series, several),
        decision_curve(series, several=several),
        _risk_by_class(labels, series) if several else _risk_by_outcome(labels, series[0], axis),
        _thresholds(series, several, axis[1:-1]),
    ]
    if several and len(series) < len(np.unique(evaluation.cohort.y)):
        drawn = f" The {len(series)} largest classes are drawn."
        return [chart._replace(caption=chart.caption + drawn) for chart in charts]
    return charts


def _series(evaluation: Evaluation, assessment: Classification) -> list[Series]:
    y, model = evaluation.cohort.y, evaluation.scores["model"].held_out
    if (c := assessment.positive) is None:
        found = [
            Series(Key(str(assessment.labels[c]), colour), model, Event(y == c), c)
            for c, colour in zip(np.sort(assessment.by_size[: len(COLOURS)]), COLOURS, strict=False)
        ]
    else:
        found = by_method(evaluation, Event(y == c), c)
    return [each for each in found if 0 < each.event.prevalence < 1]


def _roc(evaluation: Evaluation, series: list[Series], several: bool) -> Chart:
    drawing = Drawing("1 − specificity", "sensitivity", xlim=UNIT, ylim=UNIT)
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for key, held_out, event, c in series:
        drawing.line([0, *curves.GRID], [0, *curves.roc(held_out, event.cases, c)], key)
    caption = "The nearer the top left corner, the better the risks rank patients."
    if not several:
        estimates = evaluation.scores["model"].estimates
        x, y = 1 - (estimates["specificity"].value or 0), estimates["sensitivity"].value or 0
        drawing.axes.plot(x, y, "o", color=BLUE, markersize=8, markeredgecolor="white")
        caption += " The dot is the model at its threshold."
    return drawing.finish("ROC curve", caption)


def _calibration(evaluation: Evaluation, series: list[Series], several: bool) -> Chart:
    drawing, top = Drawing("predicted risk", "observed risk"), 0.0
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for each in series if several else series[:2]:
        if curve := curves.calibration(evaluation.cohort, each.held_out, each.c):
            drawing.line(curve.predicted, curve.observed, each.key)
            top = max(top, curve.predicted.max(), curve.observed.max())
            if each is series[0] or (several and len(series) <= 4):
                drawing.band(curve.predicted, curve.low, curve.high, each.key.colour)
    top = top_above(top or 1)
    drawing.axes.set(xlim=np.multiply(UNIT, top), ylim=np.multiply(UNIT, top))
    caption = (
        "A smooth curve over the middle 95% of risks, with a pointwise 95% band. On the diagonal, "
        "risks are right."
    )
    if not several:
        edges = np.linspace(0, top, 26)
        drawing.distribution(edges, np.histogram(series[0].risks.clip(0, top), edges)[0])
        caption += " The bars show where the model's risks lie."
    return drawing.finish("Calibration", caption)


def _risk_by_outcome(labels: list[Any], model: Series, axis: Array) -> Chart:
    name, edges = labels[model.c], axis[::20]
    rest = labels[1 - model.c] if len(labels) == 2 else "all others"
    drawing = Drawing(f"predicted risk of {short(name)}", "% of the outcome's rows")
    drawing.histogram(model.risks[:, ~model.event.cases], edges, Key(str(rest), BLUE))
    drawing.histogram(model.risks[:, model.event.cases], edges, Key(str(name), RED))
    caption = "The less the two overlap, the better."
    caption += " The last bars take in higher risks." if edges[-1] < 1 else ""
    return drawing.finish("Risk by outcome", caption)


def _risk_by_class(labels: list[Any], series: list[Series]) -> Chart:
    shown = [each.c for each in series]
    probabilities = np.array([said.values for said in series[0].held_out.repeats])
    means = np.array([probabilities[:, s.event.cases].mean(axis=(0, 1))[shown] for s in series])
    drawing = Drawing("mean predicted risk of class", "", left=0.38)
    axes, numbers = drawing.axes, np.arange(len(shown))
    axes.grid(False)
    axes.pcolormesh(numbers, numbers, means, cmap="Blues", vmin=0, vmax=1)
    axes.invert_yaxis()
    axes.set_xticks(numbers, [str(c + 1) for c in shown])
    axes.set_yticks(numbers, [f"{short(labels[c], 20)}  {c + 1}" for c in shown], size=8)
    for (row, column), mean in np.ndenumerate(means):
        colour = "white" if mean > 0.55 else "black"
        axes.text(column, row, f"{100 * mean:.0f}", ha="center", va="center", color=colour, size=8)
    return drawing.finish("Risk by outcome", "In percent, with a row for each true class.")


def _thresholds(series: list[Series], several: bool, thresholds: Array) -> Chart:
    drawing = Drawing("risk from which a row counts as positive", "share")
    caption = "What another threshold would give."
    for each in series if several else series[:1]:
        keys = [Key("sensitivity", RED), Key("specificity", BLUE)]
        keys += [Key("PPV", RED, "dashed"), Key("NPV", BLUE, "dashed")]
        keys = [each.key, Key("", each.key.colour, "dashed")] if several else keys
        results = each.event.at_thresholds(each.risks, thresholds)
        for key, values in zip(keys, results, strict=False):
            drawing.line(thresholds, values, key)
    caption += " Solid lines are sensitivity and dashed ones specificity." * several
    return drawing.finish("Results by threshold", caption)
