"""The charts of a classifier's held-out predictions.

With a positive class they set the model beside logistic regression. Without, they show the
model with a line for each class.
"""

from typing import Any, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.evaluation.classes import curves
from evomed_learn.evaluation.classes.assessment import Classification
from evomed_learn.evaluation.cohort import HeldOut
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.report.charts import BLUE, COLOURS, GREY, GUIDE, RED, Chart, Drawing, Key, short

UNIT = -0.02, 1.02
# Charts of risk end at the first of these that nearly all rows are under.
TOPS = np.array([0.02, 0.05, 0.1, 0.2, 0.5, 1])


class _Series(NamedTuple):
    key: Key
    held_out: HeldOut
    ill: Array
    c: int


def class_charts(evaluation: Evaluation, assessment: Classification) -> list[Chart]:
    series, several = _series(evaluation, assessment), assessment.positive is None
    if not series:
        return []
    highest = max(np.quantile(curves.risks_of(each.held_out, each.c), 0.99) for each in series)
    thresholds = curves.GRID[1:-1] * (top := TOPS[np.searchsorted(TOPS, highest)])
    labels = assessment.labels
    charts = [
        _roc(evaluation, series, several),
        _calibration(evaluation, series, several),
        _decision(series, several, thresholds),
        _risk_by_class(labels, series) if several else _risk_by_outcome(labels, series[0], top),
        _thresholds(series, several, thresholds),
    ]
    if several and len(series) < len(np.unique(evaluation.cohort.y)):
        drawn = f" The {len(series)} largest classes are drawn."
        return [chart._replace(caption=chart.caption + drawn) for chart in charts]
    return charts


def _series(evaluation: Evaluation, assessment: Classification) -> list[_Series]:
    y, scores, positive = evaluation.cohort.y, evaluation.scores, assessment.positive
    if positive is None:
        largest = np.sort(assessment.by_size[: len(COLOURS)])
        found = [
            _Series(Key(str(assessment.labels[c]), colour), scores["model"].held_out, y == c, c)
            for c, colour in zip(largest, COLOURS, strict=False)
        ]
    else:
        keys = {"model": Key("model", BLUE), "logistic": Key("logistic regression", GREY, "dashed")}
        drawn = [(key, scores[name].held_out) for name, key in keys.items() if name in scores]
        # A score that some rows lack would be drawn for other patients than the model is.
        whole = [score for score in evaluation.existing_scores if score.rows.all()]
        drawn += [(Key(s.name, c), s.held_out) for s, c in zip(whole, COLOURS[2:], strict=False)]
        found = [_Series(*each, y == positive, positive) for each in drawn]
    return [each for each in found if each.ill.any() and not each.ill.all()]


def _roc(evaluation: Evaluation, series: list[_Series], several: bool) -> Chart:
    drawing = Drawing("1 − specificity", "sensitivity", xlim=UNIT, ylim=UNIT)
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for key, *given in series:
        drawing.line([0, *curves.GRID], [0, *curves.roc(*given)], key)  # type: ignore[arg-type]
    caption = "The nearer the top left corner, the better the risks rank patients."
    if not several:
        estimates = evaluation.scores["model"].estimates
        x, y = 1 - (estimates["specificity"].value or 0), estimates["sensitivity"].value or 0
        drawing.axes.plot(x, y, "o", color=BLUE, markersize=8, markeredgecolor="white")
        caption += " The dot is the model at its threshold."
    return drawing.finish("ROC curve", caption)


def _calibration(evaluation: Evaluation, series: list[_Series], several: bool) -> Chart:
    drawing, top = Drawing("predicted risk", "observed risk"), 0.0
    drawing.axes.plot([0, 1], [0, 1], **GUIDE)
    for each in series if several else series[:2]:
        if curve := curves.calibration(evaluation.cohort, each.held_out, each.c):
            drawing.line(curve.predicted, curve.observed, each.key)
            top = max(top, curve.predicted.max(), curve.observed.max())
            if each is series[0] or (several and len(series) <= 4):
                drawing.band(curve.predicted, curve.low, curve.high, each.key.colour)
    top = TOPS[np.searchsorted(TOPS, top or 1)]
    drawing.axes.set(xlim=np.multiply(UNIT, top), ylim=np.multiply(UNIT, top))
    caption = (
        "A smooth curve over the middle 95% of risks, with a pointwise 95% band. On the diagonal, "
        "risks are right."
    )
    if not several:
        edges = np.linspace(0, top, 26)
        counts, _ = np.histogram(
            curves.risks_of(series[0].held_out, series[0].c).clip(0, top), edges
        )
        drawing.distribution(edges, counts)
        caption += " The bars show where the model's risks lie."
    return drawing.finish("Calibration", caption)


def _decision(series: list[_Series], several: bool, thresholds: Array) -> Chart:
    share = max(each.ill.mean() for each in series)
    drawing = Drawing("risk at which one would act", "net benefit", 0.16)
    drawing.axes.set_ylim(-0.1 * share, 1.08 * share)
    for key, held_out, ill, c in series:
        drawing.line(
            thresholds, curves.at_thresholds(held_out, ill, c, thresholds).net_benefit, key
        )
    if not several:
        everyone = share - (1 - share) * thresholds / (1 - thresholds)
        drawing.line(thresholds, everyone, Key("act on all", RED, "dotted"), linewidth=1.2)
    drawing.line(thresholds, 0 * thresholds, Key("act on none", "#111827", "dotted"), linewidth=1.2)
    caption = (
        "True positives per row, less false positives weighted by the odds of that risk. "
        "Higher is better."
    )
    return drawing.finish("Decision curve", caption)


def _risk_by_outcome(labels: list[Any], model: _Series, top: float) -> Chart:
    name, edges = labels[model.c], np.linspace(0, top, 11)
    rest = labels[1 - model.c] if len(labels) == 2 else "all others"
    drawing = Drawing(f"predicted risk of {short(name)}", "% of the outcome's rows")
    sides = (~model.ill, Key(str(rest), BLUE), 0.008), (model.ill, Key(str(name), RED), 0.05)
    for rows, key, shift in sides:
        risks = curves.risks_of(model.held_out, model.c)[:, rows]
        shares = 100 * np.histogram(risks.clip(0, top), edges)[0] / risks.size
        drawing.axes.bar(
            edges[:-1] + shift * top, shares, 0.042 * top, align="edge", color=key.colour
        )
        drawing.explain(key)
    caption = "The less the two overlap, the better."
    caption += " The last bars take in higher risks." if top < 1 else ""
    return drawing.finish("Risk by outcome", caption)


def _risk_by_class(labels: list[Any], series: list[_Series]) -> Chart:
    shown = [each.c for each in series]
    probabilities = np.array([said.values for said in series[0].held_out.repeats])
    means = np.array([probabilities[:, each.ill].mean(axis=(0, 1))[shown] for each in series])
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


def _thresholds(series: list[_Series], several: bool, thresholds: Array) -> Chart:
    drawing = Drawing("risk from which a row counts as positive", "share")
    caption = "What another threshold would give."
    for key, held_out, ill, c in series if several else series[:1]:
        keys = [Key("sensitivity", RED), Key("specificity", BLUE)]
        keys += [Key("PPV", RED, "dashed"), Key("NPV", BLUE, "dashed")]
        keys = [key, Key("", key.colour, "dashed")] if several else keys
        for own, values in zip(
            keys, curves.at_thresholds(held_out, ill, c, thresholds), strict=False
        ):
            drawing.line(thresholds, values, own)
    caption += " Solid lines are sensitivity and dashed ones specificity." * several
    return drawing.finish("Results by threshold", caption)
