"""Curves for one class against the rest. All are read off at fixed points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_curve

from evomed import Array
from evomed_learn.evaluation.classes.metrics import has_slope, logistic_fit
from evomed_learn.evaluation.cohort import Cohort, HeldOut, Predictions, blocks
from evomed_learn.evaluation.intervals import Measure
from evomed_learn.evaluation.risks import log_odds

GRID = np.linspace(0, 1, 201)
# The calibration curve is read at these quantiles of the risks.
QUANTILES = np.linspace(0.025, 0.975, 39)
EVENTS_FOR_FOUR_KNOTS = 100


class Calibration(NamedTuple):
    """The observed risk at each predicted one, and its pointwise 95% band."""

    predicted: Array
    observed: Array
    low: Array
    high: Array


def roc(held_out: HeldOut, ill: Array, c: int) -> Array:
    """The sensitivity at each of `GRID`, averaged over the folds as the AUC is."""
    total, weight = np.zeros(len(GRID)), 0
    for said in held_out.repeats:
        for rows in blocks(said.folds):
            if pairs := ill[rows].sum() * (~ill[rows]).sum():
                false, true, _ = roc_curve(ill[rows], said.values[rows, c])
                total, weight = total + pairs * np.interp(GRID, false, true), weight + pairs
    return total / (weight or np.nan)


def calibration(cohort: Cohort, held_out: HeldOut, c: int) -> Calibration | None:
    """Logistic regression of the outcome on a restricted cubic spline of the predicted log-odds."""
    z, ill = log_odds(held_out.output(c)), cohort.y == c
    if not all(has_slope(said, ill, c) for said in held_out.repeats):
        return None
    many = min(ill.sum(), (~ill).sum()) >= EVENTS_FOR_FOUR_KNOTS
    knots = np.unique(np.quantile(z, [0.05, 0.35, 0.65, 0.95] if many else [0.1, 0.5, 0.9]))
    places = np.quantile(z, QUANTILES)

    def measuring(said: Predictions, _: Array) -> Iterator[tuple[int, Measure]]:
        own = log_odds(said.values[:, c])
        return enumerate(logistic_fit(_spline(own, knots), own, ill, _spline(places, knots)))

    gaps = cohort.estimates(held_out, measuring).values()
    shifts = np.array([(0, each.value, *(each.interval or (-np.inf, np.inf))) for each in gaps])
    return Calibration(*expit(places + shifts.T))


def _spline(z: Array, knots: Array) -> Array:
    """A basis that is cubic between the knots, and straight beyond them."""
    cubes = np.maximum(z[:, None] - knots, 0) ** 3 / (np.ptp(knots) or 1) ** 2
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.asarray(np.c_[np.ones(len(z)), z, slopes[:, :-1] - slopes[:, -1:]])
