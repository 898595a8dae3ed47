"""How well predictions agree with what happened, for any outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evomed import Array
from evomed_learn.evaluation.survival.metrics import kaplan_meier
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.links import BaselineHazard, CutPoints
from evomed_learn.updating.refitting import calibration_line, linear_predictors

GROUPS, SLOPE = 5, "calibration slope"


class Predictions(NamedTuple):
    """`expected` has a number, a risk, or each class's probability in the order of the target.

    The `scores` include any baseline, so that those of several models can be pooled.
    """

    scores: Array
    expected: Array

    @classmethod
    def of(cls, model: Any, X: Array, order: Sequence[int]) -> "Predictions":
        scores, link = linear_predictors(model, X), model.link
        if isinstance(link, BaselineHazard):
            hazard = max(link.cumulative(link.horizon), 1e-12)
            return cls(scores + np.log(hazard), model.output_values(X)["risk"][:, None])
        if not order:
            return cls(scores, model.estimate(X)[:, None])
        level = np.mean(link.cuts) if isinstance(link, CutPoints) else 0
        return cls(scores - level, model.probabilities(X)[:, list(order)])


def measures(rows: Dataset, found: Predictions, horizon: float | None) -> dict[str, float]:
    """Of two classes they speak of the second."""
    labels, expected = rows.outcome.classes, found.expected
    actual = np.eye(len(labels))[rows.y] if len(labels) else rows.y[:, None]

    def observed(among: Array, column: int) -> float:
        if horizon is None:
            return float(actual[among, column].mean())
        # A fifth's follow-up may end earlier.
        time = min(horizon, rows.y[among, 1].max())
        return float(1 - kaplan_meier(rows.y[among], np.array([time]))[0])

    names = [f"share of {k}" for k in labels] or [f"risk by {horizon:g}" if horizon else "mean"]
    results, gaps = {}, []
    for column, name in list(enumerate(names))[len(names) == 2 :]:
        ranked = expected[:, column].argsort(kind="stable")
        results[f"observed {name}"] = observed(ranked, column)
        results[f"expected {name}"] = float(expected[:, column].mean())
        # Equal predictions stay together.
        edges = np.quantile(expected[:, column], np.arange(1, GROUPS) / GROUPS)
        fifths = np.searchsorted(edges, expected[:, column])
        gap = 0.0
        for among in (np.flatnonzero(fifths == each) for each in np.unique(fifths)):
            gap += len(among) * abs(observed(among, column) - expected[among, column].mean())
        gaps.append(gap / len(expected))
    if horizon:
        event, time = rows.y.T
        rows = replace(rows, y=np.c_[event * (time <= horizon), np.minimum(time, horizon)])
    results[SLOPE] = calibration_line(rows, found.scores, 1e-6)[0]
    results["mean gap over fifths"] = float(np.mean(gaps))
    if len(labels):
        results["log-loss"] = float(-np.log((expected * actual).sum(axis=1).clip(1e-15)).mean())
    elif horizon is None:
        results["root mean squared error"] = float(np.mean((actual - expected) ** 2) ** 0.5)
    return results
