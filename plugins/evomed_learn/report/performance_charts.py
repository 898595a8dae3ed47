"""The charts of held-out predictions.

With a positive class they set the model beside logistic regression. Without, they show the
model with a line for each class.
"""

from typing import NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.evaluation.metrics import Predictions
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.tables import source
from evomed_learn.report import curves
from evomed_learn.report.charts import BLUE, COLOURS, GREY, GUIDE, RED, Chart, Drawing, Key, short

UNIT = -0.02, 1.02
THRESHOLDS = curves.GRID[1:-1]
RISK_BINS = np.linspace(0, 1, 11)


class _Series(NamedTuple):
    key: Key
    predictions: Predictions
    ill: Array
    c: int


def performance_charts(evaluation: Evaluation) -> list[Chart]:
    series = _series(evaluation)
    if not series:
        return []
    several = evaluation.positive is None
    charts = [
        _roc(evaluation, series),
        _calibration(series),
        _decision(series, several),
        _risk_by_class(evaluation, series) if several else _risk_by_outcome(evaluation, series[0]),
        _thresholds(series, several),
    ]
    rows = source(evaluation)
    if several and len(series) < len(np.unique(evaluation.cohort.y)):
        rows += f" The {len(series)} largest classes are drawn."
    return [chart._replace(caption=f"{chart.caption} {rows}") for chart in charts]


def _series(evaluation: Evaluation) -> list[_Series]:
    y, scores, positive = evaluation.cohort.y, evaluation.scores, evaluation.positive
    if positive is None:
        present, counts = np.unique(y, return_counts=True)
        largest = np.sort(present[np.argsort(-counts, kind="stable")[: len(COLOURS)]])
        found = [
            _Series(Key(str(evaluation.labels[c]), colour), scores["model"].predictions, y == c, c)
            for c, colour in zip(largest, COLOURS, strict=False)
        ]
    else:
        keys = {"model": Key("model", BLUE), "logistic": Key("logistic regression", GREY, "dashed")}
        found = [
            _Series(key, scores[name].predictions, y == positive, positive)
            for name, key in keys.items()
            if name in scores
        ]
    return [each for each in found if each.ill.any() and not each.ill.all()]


def _roc(evaluation: Evaluation, series: list[_Series]) -> Chart:
    drawing = Drawing("1 − specificity", "sensitivity", xlim=UNIT, ylim=UNIT)
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for key, *given in series:
        drawing.line([0, *curves.GRID], [0, *curves.roc(*given)], key)  # type: ignore[arg-type]
    caption = "The nearer the top left corner, the better the risks rank patients."
    if evaluation.positive is not None:
        estimates = evaluation.scores["model"].estimates
        x, y = 1 - (estimates["specificity"].value or 0), estimates["sensitivity"].value or 0
        drawing.axes.plot(x, y, "o", color=BLUE, markersize=8, markeredgecolor="white")
        caption += " The dot is the model's own decision rule."
    return drawing.finish("ROC curve", caption)


def _calibration(series: list[_Series]) -> Chart:
    drawing = Drawing("predicted risk", "observed share", xlim=UNIT, ylim=UNIT)
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for each in series:
        drawing.line(*curves.calibration(each.predictions, each.ill, each.c), each.key, marker="o")
    caption = "Each point is a group of rows with similar risks. On the diagonal, risks are right."
    return drawing.finish("Calibration", caption)


def _at_thresholds(series: _Series) -> curves.AtThresholds:
    return curves.at_thresholds(series.predictions, series.ill, series.c, THRESHOLDS)


def _decision(series: list[_Series], several: bool) -> Chart:
    share = max(each.ill.mean() for each in series)
    drawing = Drawing("risk at which one would act", "net benefit", 0.16, xlim=UNIT)
    drawing.axes.set_ylim(-0.1 * share, 1.08 * share)
    for each in series:
        drawing.line(THRESHOLDS, _at_thresholds(each).net_benefit, each.key)
    if not several:
        everyone = share - (1 - share) * THRESHOLDS / (1 - THRESHOLDS)
        drawing.line(THRESHOLDS, everyone, Key("act on all", RED, "dotted"), linewidth=1.2)
    drawing.line([0, 1], [0, 0], Key("act on none", "#111827", "dotted"), linewidth=1.2)
    caption = (
        "True positives per row, less false positives weighted by the odds of that risk. "
        "Higher is better."
    )
    return drawing.finish("Decision curve", caption)


def _risk_by_outcome(evaluation: Evaluation, model: _Series) -> Chart:
    labels = evaluation.labels
    name = labels[model.c]
    rest = labels[1 - model.c] if len(labels) == 2 else "all others"
    drawing = Drawing(f"predicted risk of {short(name)}", "% of the outcome's rows", xlim=UNIT)
    sides = (~model.ill, Key(str(rest), BLUE), 0.008), (model.ill, Key(str(name), RED), 0.05)
    for rows, key, shift in sides:
        counts, _ = np.histogram(model.predictions.probabilities[:, rows, model.c], RISK_BINS)
        shares = 100 * counts / counts.sum()
        drawing.axes.bar(RISK_BINS[:-1] + shift, shares, 0.042, align="edge", color=key.colour)
        drawing.explain(key)
    return drawing.finish("Risk by outcome", "The less the two overlap, the better.")


def _risk_by_class(evaluation: Evaluation, series: list[_Series]) -> Chart:
    shown, probabilities = [each.c for each in series], series[0].predictions.probabilities
    means = np.array([probabilities[:, each.ill].mean(axis=(0, 1))[shown] for each in series])
    drawing = Drawing("mean predicted risk of class", "", left=0.38)
    axes, numbers = drawing.axes, np.arange(len(shown))
    axes.grid(False)
    axes.pcolormesh(numbers, numbers, means, cmap="Blues", vmin=0, vmax=1)
    axes.invert_yaxis()
    axes.set_xticks(numbers, [str(c + 1) for c in shown])
    axes.set_yticks(numbers, [f"{short(evaluation.labels[c], 20)}  {c + 1}" for c in shown], size=8)
    for (row, column), mean in np.ndenumerate(means):
        colour = "white" if mean > 0.55 else "black"
        axes.text(column, row, f"{100 * mean:.0f}", ha="center", va="center", color=colour, size=8)
    return drawing.finish("Risk by outcome", "In percent, with a row for each true class.")


def _thresholds(series: list[_Series], several: bool) -> Chart:
    drawing = Drawing("risk from which a row counts as positive", "share", xlim=UNIT)
    caption = "What another threshold would give."
    if several:
        for each in series:
            found = _at_thresholds(each)
            drawing.line(THRESHOLDS, found.sensitivity, each.key)
            drawing.line(THRESHOLDS, found.specificity, Key("", each.key.colour, "dashed"), lw=1)
        caption += " Solid lines are sensitivity and dashed ones specificity."
    else:
        keys = [Key("sensitivity", RED), Key("specificity", BLUE)]
        keys += [Key("PPV", RED, "dashed"), Key("NPV", BLUE, "dashed")]
        for key, values in zip(keys, _at_thresholds(series[0]), strict=False):
            drawing.line(THRESHOLDS, values, key)
    return drawing.finish("Results by threshold", caption)
