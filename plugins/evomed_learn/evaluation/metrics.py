"""The estimates of held-out predictions, for many weightings of the patients at once.

Every estimate is a function of sums over patients. So a sparse matrix from patients to those sums
is built once, and a thousand resamples are one product with it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from evomed import Array
from evomed_learn.outcomes.classes import Classes
from evomed_learn.outcomes.recalibration import RIGID, recalibrate

# These set one class against the rest.
BY_CLASS = (
    *("auc", "sensitivity", "specificity", "ppv", "npv"),
    *("calibration_slope", "calibration_intercept"),
)
# A probability of 0 or 1 has no log-odds.
MIN_PROBABILITY = 1e-6
# For resamples, log-odds are pooled into this many narrow bins, each at its mean.
LOG_ODDS_BINS = 200
TOLERANCE = 1e-5


class Predictions(NamedTuple):
    """One method's predictions, each of shape (repeats, rows).

    Attributes
    ----------
    probabilities : has a last axis of classes
    folds : rows with the same number were scored by the same model
    """

    probabilities: Array
    decisions: Array
    folds: Array

    def take(self, rows: Array) -> "Predictions":
        return Predictions(*(each[:, rows] for each in self))

    def blocks(self) -> list[Array]:
        """For each model, its rows' positions among those of all repeats."""
        models = (self.folds + (self.folds.max() + 1) * np.arange(len(self.folds))[:, None]).ravel()
        order = models.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(models[order])) + 1)


class Scorer:
    """Call it with weights of shape (patients, resamples).

    It gives each metric by resample. Those `BY_CLASS` have a first axis for `classes`.
    A estimate that is undefined, such as the sensitivity of no one, is NaN.
    """

    def __init__(
        self,
        predictions: Predictions,
        y: Array,
        patients: Array,
        n_patients: int,
        classes: Sequence[int],
    ) -> None:
        repeats, _, n_classes = predictions.probabilities.shape
        self._y, self._patients = np.tile(y, repeats), np.tile(patients, repeats)
        self._n_patients, self._classes, self._present = n_patients, list(classes), np.unique(y)
        self._probabilities = predictions.probabilities.reshape(-1, n_classes)
        self._blocks, predicted = predictions.blocks(), predictions.decisions.ravel()
        self._actual, self._predicted = (
            self._tally(each, n_classes) for each in (self._y, predicted)
        )
        self._right = self._tally(self._y, n_classes, predicted == self._y)
        errors = ((self._probabilities - (self._y[:, None] == np.arange(n_classes))) ** 2).sum(1)
        self._brier = self._tally(np.zeros_like(self._y), 1, errors / (2 if n_classes == 2 else 1))
        self._ranks = [[self._ranking(c, rows) for rows in self._blocks] for c in classes]
        self._bins = [self._binned(c) for c in classes]

    def __call__(self, weights: Array) -> dict[str, Array]:
        lines = [_calibration_line(z, ill @ weights, well @ weights) for z, ill, well in self._bins]
        return self._metrics(weights, lines)

    def estimate(self) -> dict[str, Array]:
        """The estimates of the patients as they are, as one resample."""
        lines = []
        for c in self._classes:
            ill = (self._y == c)[:, None] * 1.0
            lines.append(_calibration_line(self._log_odds(c), ill, 1 - ill))
        return self._metrics(np.ones((self._n_patients, 1)), lines)

    def trials(self) -> dict[str, Array]:
        """For each estimate that is a share, how many patients it is a share of."""
        actual, predicted = (each.toarray() > 0 for each in (self._actual, self._predicted))
        (ill, well), (flagged, cleared) = (
            (each.sum(axis=1), (each.sum(axis=0) > each).sum(axis=1))
            for each in (actual, predicted)
        )
        by_class = dict(
            zip(BY_CLASS, (np.minimum(ill, well), ill, well, flagged, cleared), strict=False)
        )
        return {name: counts[self._classes] for name, counts in by_class.items()} | {
            "accuracy": actual.any(axis=0).sum(),
            "balanced_accuracy": ill[self._present].min(),
        }

    def _metrics(self, weights: Array, lines: list[tuple[Array, Array]]) -> dict[str, Array]:
        actual, predicted, right = (
            each @ weights for each in (self._actual, self._predicted, self._right)
        )
        total = actual.sum(axis=0)
        cleared = total - actual - predicted + right
        slopes, intercepts = np.moveaxis(np.array(lines), 1, 0)
        # Such as the majority class, whose risks differ between folds only by chance.
        slopes[[all(len(ill.indptr) == 2 for ill, _ in ranks) for ranks in self._ranks]] = np.nan
        with np.errstate(invalid="ignore"):
            recall = right / actual
            balanced = recall[self._present].mean(axis=0)
            return {
                "auc": np.array([_auc(ranks, weights) for ranks in self._ranks]),
                "sensitivity": recall[self._classes],
                "specificity": (cleared / (total - actual))[self._classes],
                "ppv": (right / predicted)[self._classes],
                "npv": (cleared / (total - predicted))[self._classes],
                "accuracy": right.sum(axis=0) / total,
                "balanced_accuracy": balanced if len(self._present) > 1 else balanced * np.nan,
                "brier": (self._brier @ weights)[0] / total,
                "calibration_slope": slopes,
                "calibration_intercept": intercepts,
            }

    def _tally(self, cells: Array, n_cells: int, values: Any = 1.0, rows: Any = ...) -> Any:
        """The matrix that adds each patient's values up by cell."""
        entries = values * np.ones(len(cells)), (cells, self._patients[rows])
        tally = csr_array(entries, shape=(n_cells, self._n_patients))
        tally.eliminate_zeros()
        return tally

    def _ranking(self, c: int, rows: Array) -> tuple[Any, Any]:
        """Tallies of the class and of the rest, by rising score."""
        ill = self._y[rows] == c
        _, rank = np.unique(self._probabilities[rows, c], return_inverse=True)
        # Neighbouring scores that all belong to one side need not be told apart.
        side = np.sign(np.bincount(rank, ill)) - np.sign(np.bincount(rank, ~ill))
        cells = np.r_[0, np.cumsum((side[1:] != side[:-1]) | (side[1:] == 0))][rank]
        return tuple(self._tally(cells, cells.max() + 1, each, rows) for each in (ill, ~ill))

    def _log_odds(self, c: int) -> Array:
        risks = np.clip(self._probabilities[:, c], MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        return np.asarray(logit(risks))

    def _binned(self, c: int) -> tuple[Array, Any, Any]:
        z, ill = self._log_odds(c), self._y == c
        bins = np.round((z - z.min()) / (np.ptp(z) or 1) * LOG_ODDS_BINS)
        # The sides keep their own bins, so that pooling neither makes nor hides an overlap.
        _, cells = np.unique(2 * bins + ill, return_inverse=True)
        means = np.bincount(cells, z) / np.bincount(cells)
        return means, self._tally(cells, len(means), ill), self._tally(cells, len(means), ~ill)


def _auc(ranks: list[tuple[Any, Any]], weights: Array) -> Array:
    """Only rows that one model scored are compared: two models' scales may differ."""
    ordered, pairs = np.zeros((2, weights.shape[1]))
    for tallies in ranks:
        ill, well = (each @ weights for each in tallies)
        ordered += (ill * (well.cumsum(axis=0) - well / 2)).sum(axis=0)
        pairs += ill.sum(axis=0) * well.sum(axis=0)
    return np.asarray(ordered / pairs)


def _calibration_line(z: Array, ill: Array, well: Array) -> tuple[Array, Array]:
    """The slope of outcome on log-odds, and the intercept with that slope held at 1.

    `ill` and `well` weigh each log-odds in each resample. The slope is infinite where the
    log-odds part the two sides completely.
    """
    (ill_low, ill_high), (well_low, well_high) = (
        [np.where(side > 0, sign * z[:, None], np.inf).min(axis=0) * sign for sign in (1, -1)]
        for side in (ill, well)
    )
    both = np.isfinite(ill_low) & np.isfinite(well_low)
    slopes = np.where(both, np.where(ill_low >= well_high, np.inf, -np.inf), np.nan)
    intercepts, overlap = np.full(len(both), np.nan), (ill_low < well_high) & (well_low < ill_high)
    # Each log-odds belongs to one side.
    given = Classes.of(2), z[:, None], np.sign(ill.sum(axis=1, keepdims=True))
    intercepts[both] = recalibrate(*given, (ill + well).T[both], RIGID, TOLERANCE)[1][:, 0]
    slopes[overlap] = recalibrate(*given, (ill + well).T[overlap], 1 / RIGID, TOLERANCE)[0]
    return slopes, intercepts
