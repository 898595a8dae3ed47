"""From a model's scores to probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from evomed import Array, EvomedError
from evomed_learn.outcomes.base import Namer
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.recalibration import recalibrate
from evomed_plugins.expressions import Apply, Constant, Expression, add_up, clip, max_, min_
from evomed_plugins.losses import softmax

# The scores' range is taken as this many units for the ridge penalty, which thus only
# matters when few rows, or separable ones, would give certainty.
RANGE_IN_UNITS = 6.0
# With more classes, a slope for each pair of them would take long, and be mostly noise.
MAX_CROSSED = 12
ONE = Constant(1.0)


class Cutoff(Struct, frozen=True):
    """Of two classes, the one numbered `positive` is predicted from this probability on."""

    positive: int
    probability: float

    def __post_init__(self) -> None:
        if self.positive not in (0, 1) or not 0 < self.probability < 1:
            raise ValueError("the threshold is no probability of one of two classes")

    def decide(self, probabilities: Array) -> Array:
        flagged = probabilities[:, self.positive] >= self.probability
        return np.where(flagged, self.positive, 1 - self.positive)


class Calibration(Struct, frozen=True):
    """probabilities = softmax(intercepts + slopes · scores), the scores clipped to `bounds`.

    `slopes` has a row for each class and a column for each score.
    """

    slopes: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]
    bounds: tuple[float, float] | None = None

    @classmethod
    def learn(
        cls, scores: Array, y: Array, weights: Array, bounds: tuple[float, float]
    ) -> "Calibration":
        """Fit by logistic regression, on rows that hold every class."""
        unit = (bounds[1] - bounds[0]) / RANGE_IN_UNITS
        fit = _one_slope if MAX_CROSSED < scores.shape[1] == y.max() + 1 else _all_slopes
        scaled = np.clip(np.nan_to_num(scores), *bounds) / unit
        intercepts, slopes = fit(scaled, y, weights / weights.mean())
        table = np.column_stack([intercepts, slopes / unit])
        if len(table) == 1:
            table = np.vstack([np.zeros_like(table), table])
        rounded = [tuple(float(f"{value:.5g}") for value in row) for row in table]
        return cls(tuple(row[1:] for row in rounded), tuple(row[0] for row in rounded), bounds)

    def logits(self, scores: Array) -> Array:
        clipped = scores if self.bounds is None else clip(np, scores, *self.bounds)
        return np.asarray((np.array(self.slopes) @ clipped.T).T + self.intercepts)

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.logits(scores))

    def expressions(self, scores: Sequence[Expression], named: Namer) -> list[Expression]:
        """`probabilities` as expressions, for exports."""
        if self.bounds:
            low, high = (Constant(float(each)) for each in self.bounds)
            scores = [named("clipped", Apply(min_, (Apply(max_, (s, low)), high))) for s in scores]
        table = np.column_stack([self.intercepts, self.slopes])
        logits = []
        for intercept, *slopes in (np.diff(table, axis=0) if len(table) == 2 else table).tolist():
            terms = [pair for pair in zip(slopes, scores, strict=True) if pair[0]]
            constant = [(intercept, ONE)] if intercept or not terms else []
            logits.append(named("logit", add_up([*terms, *constant])))
        return Classes.of(len(table)).link(logits, named)


def _all_slopes(scores: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(max_iter=1000).fit(scores, y, weights)
    return fitted.intercept_, fitted.coef_


def _one_slope(scores: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """Each class reads only its own score."""
    outcome = Classes.of(scores.shape[1])
    slope, intercepts = recalibrate(outcome, scores, outcome.targets(y), weights, ridge=1.0)
    return intercepts, slope * np.eye(outcome.n_scores)


def checked_probabilities(model: Any, features: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        probabilities = np.asarray(model.probabilities(features))
    if (lacking := np.isnan(probabilities)).any():
        raise EvomedError(
            f"the model has no probability for data row {lacking.any(axis=1).argmax() + 1}; "
            "check that row's values and units"
        )
    return probabilities
