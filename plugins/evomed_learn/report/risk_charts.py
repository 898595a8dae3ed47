"""What the charts of classes and of a time to an event share."""

from typing import NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.evaluation.cohort import HeldOut
from evomed_learn.evaluation.names import title_of
from evomed_learn.evaluation.result import Evaluation
from evomed_learn.evaluation.risks import Event
from evomed_learn.report.charts import BLUE, COLOURS, GREY, INK, RED, Chart, Drawing, Key

# Charts of risk end at the first of these that nearly all rows are under.
TOPS = np.array([0.02, 0.05, 0.1, 0.2, 0.5, 1])


class Series(NamedTuple):
    """A line of a chart: the values numbered `c`, as risks of this event."""

    key: Key
    held_out: HeldOut
    event: Event
    c: int

    @property
    def risks(self) -> Array:
        return self.held_out.output(self.c)


def by_method(evaluation: Evaluation, event: Event, c: int) -> list[Series]:
    """The model, the first baseline and the existing scores."""
    scores, first = evaluation.scores, evaluation.assessment.baselines[0]
    keys = {"model": Key("model", BLUE), first: Key(title_of(first), GREY, "dashed")}
    drawn = [(key, scores[name].held_out) for name, key in keys.items() if name in scores]
    # A score that some rows lack would be drawn for other patients than the model is.
    whole = [score for score in evaluation.existing_scores if score.rows.all()]
    drawn += [(Key(s.name, own), s.held_out) for s, own in zip(whole, COLOURS[2:], strict=False)]
    return [Series(*each, event, c) for each in drawn]


def top_above(risk: float) -> float:
    return float(TOPS[np.searchsorted(TOPS, risk)])


def risk_axis(series: list[Series]) -> Array:
    """Even steps from 0 to the chart's end."""
    return np.linspace(0, top_above(max(np.quantile(each.risks, 0.99) for each in series)), 201)


def decision_curve(series: list[Series], *, several: bool = False) -> Chart:
    """With `several` events, acting on all has no one line."""
    share, at = max(each.event.prevalence for each in series), risk_axis(series)[1:-1]
    drawing = Drawing("risk at which one would act", "net benefit", 0.16)
    drawing.axes.set_ylim(-0.1 * share, 1.08 * share)
    for each in series:
        drawing.line(at, each.event.at_thresholds(each.risks, at).net_benefit, each.key)
    if not several:
        everyone = share - (1 - share) * at / (1 - at)
        drawing.line(at, everyone, Key("act on all", RED, "dotted"), linewidth=1.2)
    drawing.line(at, 0 * at, Key("act on none", INK, "dotted"), linewidth=1.2)
    caption = (
        "True positives per row, less false positives weighted by the odds of that risk. "
        "Higher is better."
    )
    return drawing.finish("Decision curve", caption)
