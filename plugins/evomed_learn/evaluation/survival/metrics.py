"""The metrics of predicted risks under censoring, each with the rows' influences."""

from collections.abc import Iterator

import numpy as np

from evomed import Array
from evomed_learn.evaluation.cohort import Predictions, blocks, varies_within
from evomed_learn.evaluation.intervals import Measure, Scale, undefined
from evomed_learn.evaluation.risks import Event, concordance
from evomed_learn.evaluation.survival.cox import RiskSets, fit_cox
from evomed_learn.outcomes.concordance import pair_weights


class Horizon(Event):
    """Who had the event by a time, and weights by which the known rows stand for the censored.

    The weights are the inverse of the Kaplan-Meier probability of still being followed. All are 0
    if follow-up ends earlier.
    """

    def __init__(self, y: Array, time: float) -> None:
        self.cases = (y[:, 0] == 1) & (y[:, 1] <= time)
        self._lost = (y[:, 0] == 0) & (y[:, 1] < time)
        self._ranks = ranks = np.unique(np.minimum(y[:, 1], time), return_inverse=True)[1]
        lost, sizes = np.bincount(ranks, self._lost), np.bincount(ranks)
        # At one time, events come before losses.
        self._exposed = np.maximum(len(y) - sizes.cumsum() + lost, 1)
        self._rates = lost / self._exposed
        followed = np.append(1, np.cumprod(1 - self._rates))
        self.weights = ~self._lost / followed[ranks] * (followed[-1] > 0)

    def mean(self, values: Array, scale: Scale = "plain") -> Measure:
        return self.adjusted(super().mean(values, scale))

    def adjusted(self, weighted: Measure) -> Measure:
        """With what each row does to the others' weights."""
        by_time = np.bincount(self._ranks, weighted.influence)
        later = (by_time.sum() - by_time.cumsum()) / self._exposed
        steps = later * self._rates
        own = self._lost * (later - steps)[self._ranks] - (steps.cumsum() - steps)[self._ranks]
        return weighted._replace(influence=weighted.influence + own)


def overall(said: Predictions, y: Array, time: float) -> Iterator[tuple[str, Measure]]:
    horizon, risks = Horizon(y, time), said.values[:, 0]
    yield from zip(("harrell_c", "uno_c", "auc"), concordances(said, y, horizon), strict=True)
    yield "brier", horizon.mean((horizon.cases - risks) ** 2, "positive")
    observed, expected = horizon.mean(horizon.cases), risks.mean() or np.nan
    value = observed.value / expected
    influence = (observed.influence - value * (risks - expected) / len(y)) / expected
    yield "observed_expected", Measure(value, influence, observed.among, "positive")
    yield "calibration_slope", _slope(said, np.c_[horizon.cases, np.minimum(y[:, 1], time)])


def concordances(said: Predictions, y: Array, horizon: Horizon) -> list[Measure]:
    """Harrell's C, Uno's C and the AUC. Only rows that one model scored are compared."""
    of_cases, everyone = horizon.cases * horizon.weights, np.ones(len(y))
    first = np.c_[y[:, 0], of_cases**2, of_cases]
    second = np.c_[everyone, everyone, horizon.weights - of_cases]
    pairs, scores = np.zeros((2, *first.shape)), said.values[:, 1]
    for rows in blocks(said.folds):
        pairs[:, rows] = pair_weights(scores[rows], y[rows], first[rows], second[rows])
    found = [
        concordance(ordered, counted, scores, said.folds, events > 0)
        for ordered, counted, events in zip(*pairs.transpose(0, 2, 1), first.T, strict=True)
    ]
    return [*found[:2], horizon.adjusted(found[2])]


def log_hazards(risks: Array) -> Array:
    return np.asarray(np.log(-np.log1p(-risks.clip(1e-300, 1 - 1e-15))))


def _slope(said: Predictions, y: Array) -> Measure:
    z = log_hazards(said.values[:, :1])
    if y[:, 0].sum() < 2 or not varies_within(z, said.folds):
        return undefined(len(y))
    sets = RiskSets(z, y, z @ (slope := fit_cox(z, y)))
    influence = sets.score_residuals[:, 0] / (sets.information().item() or np.nan)
    return Measure(float(slope[0]), influence, np.ones(len(y), bool))


def kaplan_meier(y: Array, times: Array) -> Array:
    """The share without the event at these times; NaN once no one is followed."""
    distinct, ranks, sizes = np.unique(y[:, 1], return_inverse=True, return_counts=True)
    left = np.cumprod(1 - np.bincount(ranks, y[:, 0]) / sizes[::-1].cumsum()[::-1])
    found = np.append(1, left)[np.searchsorted(distinct, times, "right")]
    return np.where((times > distinct[-1]) & (found > 0), np.nan, found)
