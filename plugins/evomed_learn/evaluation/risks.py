"""What the risks of one event are judged by, be it a class or an event by a horizon."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from evomed import Array
from evomed_learn.evaluation.cohort import blocks
from evomed_learn.evaluation.intervals import Measure, Scale, ratio

ROUND_RISKS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
# A probability of 0 or 1 has no log-odds.
MIN_PROBABILITY = 1e-6


class AtThresholds(NamedTuple):
    """What comes of calling a row positive if its risk is at least each threshold."""

    sensitivity: Array
    specificity: Array
    ppv: Array
    npv: Array
    net_benefit: Array


class Event:
    """Which rows had it. Under censoring, the rows whose outcome is known have greater weights."""

    def __init__(self, cases: Array) -> None:
        self.cases, self.weights = cases, np.ones(len(cases))

    @property
    def prevalence(self) -> float:
        return self.mean(self.cases).value

    @property
    def round_thresholds(self) -> list[float]:
        """The five that are nearest to the prevalence."""
        distances = np.abs(log_odds(ROUND_RISKS) - log_odds(np.array(self.prevalence)))
        return sorted(ROUND_RISKS[distances.argsort()[:5]].tolist())

    def mean(self, values: Array, scale: Scale = "plain") -> Measure:
        """Of values that are known only where the outcome is."""
        return ratio(self.weights * values, self.weights, scale)

    def net_benefit(self, risks: Array, threshold: float) -> Measure:
        """True positives a row, less false positives weighted by the odds of the threshold."""
        gains = np.where(self.cases, 1, threshold / (threshold - 1))
        return self.mean((risks >= threshold) * gains)

    def at_thresholds(self, risks: Array, thresholds: Array) -> AtThresholds:
        """Of risks of shape (repeats, rows), at rising thresholds."""
        reached = np.searchsorted(thresholds, risks.ravel(), "right")
        weights = (np.tile(self.weights * side, len(risks)) for side in (self.cases, ~self.cases))
        sums = np.cumsum([np.bincount(reached, w, len(thresholds) + 1) for w in weights], axis=1)
        (missed, cleared), (ill, well) = sums[:, :-1], sums[:, -1]
        found, alarms = ill - missed, well - cleared
        with np.errstate(all="ignore"):
            return AtThresholds(
                found / ill,
                cleared / well,
                found / (found + alarms),
                cleared / (cleared + missed),
                (found - alarms * thresholds / (1 - thresholds)) / (ill + well),
            )


def concordance(ordered: Array, pairs: Array, scores: Array, folds: Array, among: Array) -> Measure:
    """From the weight of each row's pairs within its fold, and of those in the right order."""
    value, influence, *_ = ratio(ordered, pairs)
    for rows in blocks(folds):
        if len(rows) < len(folds) and not np.ptp(scores[rows]):
            # A fold's constant model only guesses, and the model of all rows may not be one.
            # So its rows count with the variance of a random ranking, not with none.
            guesses = np.random.default_rng(rows[:8]).uniform(-0.5, 0.5, len(rows))
            influence[rows] += guesses * pairs[rows] / (pairs.sum() or 1)
    # Each pair has been counted for both of its rows.
    return Measure(float(np.clip(value, 0, 1)), 2 * influence, among, "concordance")


def log_odds(risks: Array) -> Array:
    return np.asarray(logit(np.clip(risks, MIN_PROBABILITY, 1 - MIN_PROBABILITY)))
