"""The report's curves for one class against the rest. All are read off at fixed points."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_curve

from evomed import Array
from evomed_learn.evaluation.metrics import Predictions

GRID = np.linspace(0, 1, 201)
MAX_BINS, ROWS_A_BIN = 10, 20


class AtThresholds(NamedTuple):
    """What comes of calling a row positive if its risk is at least each threshold."""

    sensitivity: Array
    specificity: Array
    ppv: Array
    npv: Array
    net_benefit: Array


def roc(predictions: Predictions, ill: Array, c: int) -> Array:
    """The sensitivity at each of `GRID`, averaged over the folds as the AUC is."""
    risks, ill = predictions.probabilities[..., c].ravel(), np.tile(ill, len(predictions.folds))
    total, weight = np.zeros(len(GRID)), 0
    for rows in predictions.blocks():
        if pairs := ill[rows].sum() * (~ill[rows]).sum():
            false, true, _ = roc_curve(ill[rows], risks[rows])
            total, weight = total + pairs * np.interp(GRID, false, true), weight + pairs
    return total / (weight or np.nan)


def calibration(predictions: Predictions, ill: Array, c: int) -> tuple[Array, Array]:
    """The mean risk and the share of positives in groups of rows by risk, none of them small."""
    risks = predictions.probabilities[..., c].ravel()
    n_bins = np.clip(len(ill) // ROWS_A_BIN, 1, MAX_BINS)
    # Equal risks stay together, so their group may swallow most of the next one.
    bins = np.searchsorted(np.quantile(risks, np.arange(1, n_bins) / n_bins), risks)
    sizes = np.bincount(bins)
    large = sizes >= len(risks) / n_bins / 2
    outcomes = np.tile(ill, len(predictions.folds))
    predicted, observed = (
        np.bincount(bins, each)[large] / sizes[large] for each in (risks, outcomes)
    )
    return predicted, observed


def at_thresholds(predictions: Predictions, ill: Array, c: int, thresholds: Array) -> AtThresholds:
    positives, negatives = (np.sort(predictions.probabilities[:, s, c], None) for s in (ill, ~ill))
    missed, cleared = (np.searchsorted(each, thresholds) for each in (positives, negatives))
    found, alarms = len(positives) - missed, len(negatives) - cleared
    with np.errstate(all="ignore"):
        return AtThresholds(
            found / len(positives),
            cleared / len(negatives),
            found / (found + alarms),
            cleared / (cleared + missed),
            (found - alarms * thresholds / (1 - thresholds)) / (len(positives) + len(negatives)),
        )
