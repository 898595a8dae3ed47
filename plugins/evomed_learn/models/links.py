"""From one score to what a model gives: an interval, a risk over time, or ordered classes.

Each link states its outputs once, as expressions of the score. Prediction computes these, and
every export writes them. `Formulas.outputs` is the way in.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct

from evomed import Array, EvomedError
from evomed_learn.outcomes.base import Namer
from evomed_learn.outcomes.survival import Survival, rounded_time
from evomed_plugins.expressions import Apply, Constant, Expression, add_up, div, exp, max_, mul, sub

ONE = Constant(1.0)
# A baseline has at most so many pieces, of at least about so many events each.
MAX_PIECES, EVENTS_A_PIECE = 20, 10


class Interval(Struct, frozen=True, tag=True):
    """An estimate with its prediction interval: the outputs `prediction`, `lower` and `upper`.

    Attributes
    ----------
    coverage : the share of new patients that the interval is to hold
    below, above : the limits' distances from the score, in spreads
    spread : its intercept, its slope on the score and its least value; None for a spread of 1
    floor : the least value of every output
    """

    coverage: float
    below: float
    above: float
    spread: tuple[float, float, float] | None = None
    floor: float | None = None

    def outputs(self, score: Expression, named: Namer, _: Sequence[Any]) -> dict[str, Expression]:
        spread: Expression = ONE
        if self.spread:
            intercept, slope, least = self.spread
            line = add_up([(1, Constant(intercept)), (slope, score)])
            spread = named("spread", Apply(max_, (line, Constant(least))))
        found = {"prediction": score}
        for name, size in ("lower", -self.below), ("upper", self.above):
            step = (size, spread) if self.spread else (-1 if size < 0 else 1, Constant(abs(size)))
            found[name] = add_up([(1, score), step])
        if self.floor is None:
            return found
        return {name: Apply(max_, (each, Constant(self.floor))) for name, each in found.items()}

    @property
    def summary(self) -> str:
        return f"lower and upper are the limits of a {100 * self.coverage:g}% prediction interval"


class BaselineHazard(Struct, frozen=True, tag=True):
    """Proportional hazards: the outputs `score`, and `risk` of the event by the horizon.

    Attributes
    ----------
    times, hazards : the cumulative hazard for a score of 0, at a few round times from 0 on
    time_column : the name of the follow-up time, which tells its unit; empty if it had none
    """

    horizon: float
    times: tuple[float, ...]
    hazards: tuple[float, ...]
    time_column: str = ""

    def __post_init__(self) -> None:
        steps = np.diff([self.times, self.hazards], prepend=0)
        if (steps < 0).any() or self.horizon not in self.times:
            raise ValueError("the baseline hazard falls, or lacks the horizon")

    @classmethod
    def learn(
        cls, scores: Array, y: Array, weights: Array, horizon: float, time_column: str = ""
    ) -> "BaselineHazard":
        """The times are rounded quantiles, so that none is a patient's own."""
        event_times, end = y[y[:, 0] == 1, 1], float(y[:, 1].max())
        pieces = min(MAX_PIECES, len(event_times) // EVENTS_A_PIECE)
        shares = np.arange(1, pieces) / max(pieces, 1)

        def public(time: float, rounding: Callable[[float], int]) -> float:
            """A visit, or the end of the study, is the time of many patients."""
            is_shared = (y[:, 1] == time).sum() >= EVENTS_A_PIECE
            return float(time) if is_shared else rounded_time(time, 2, rounding)

        end, inner = public(end, math.floor), np.quantile(event_times, shares, method="higher")
        times = sorted({0.0, horizon, end, *(min(public(t, math.ceil), end) for t in inner)})
        hazards = Survival().cumulative_hazard(scores, y, weights, np.array(times))
        return cls(horizon, tuple(times), tuple(float(f"{h:.4g}") for h in hazards), time_column)

    def outputs(self, score: Expression, named: Namer, _: Sequence[Any]) -> dict[str, Expression]:
        return {"score": score, "risk": self.risk(score, self.horizon)}

    def by(self, horizon: float) -> "BaselineHazard":
        """The same hazard with another horizon."""
        times = sorted({*self.times, horizon})
        hazards = tuple(map(self.cumulative, times))
        return BaselineHazard(horizon, tuple(times), hazards, self.time_column)

    def cumulative(self, time: float) -> float:
        """The hazard is constant between the stored times."""
        if not 0 <= time <= self.times[-1]:
            raise EvomedError(
                f"the time {time:g} is outside the model's follow-up, 0 to {self.times[-1]:g}"
            )
        return float(np.interp(time, self.times, self.hazards))

    def risk(self, score: Expression, time: float) -> Expression:
        hazard = Constant(-self.cumulative(time))
        return Apply(sub, (ONE, Apply(exp, (Apply(mul, (hazard, Apply(exp, (score,)))),))))

    @property
    def summary(self) -> str:
        when = f"{self.time_column or 'time'} = {self.horizon:g}"
        return f"score is the log hazard ratio, and risk the probability of the event by {when}"


class CutPoints(Struct, frozen=True, tag=True):
    """Proportional odds: an output for each class's probability.

    Attributes
    ----------
    order : the class numbers from low to high
    cuts : for the second and later ones, the score at which it or a higher one has even odds
    """

    order: tuple[int, ...]
    cuts: tuple[float, ...]

    def __post_init__(self) -> None:
        if sorted(self.order) != list(range(len(self.cuts) + 1)) or (np.diff(self.cuts) < 0).any():
            raise ValueError("the cut points do not match the classes")

    def outputs(
        self, score: Expression, named: Namer, classes: Sequence[Any]
    ) -> dict[str, Expression]:
        against = (Apply(exp, (Apply(sub, (Constant(cut), score)),)) for cut in self.cuts)
        at_least = [
            named("at_least", Apply(div, (ONE, add_up([(1, ONE), (1, each)])))) for each in against
        ]
        by_rank = [*(Apply(sub, pair) for pair in pairwise([ONE, *at_least])), at_least[-1]]
        ranks: Array = np.argsort(self.order)
        return {f"probability_{k}": by_rank[n] for k, n in zip(classes, ranks, strict=True)}

    @property
    def summary(self) -> str:
        return "the classes are ordered, and the most probable one is predicted"


Link: TypeAlias = Interval | BaselineHazard | CutPoints
