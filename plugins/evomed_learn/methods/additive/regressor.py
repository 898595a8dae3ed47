"""A short formula for a number, with prediction intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evomed import Array, EvomedError, check_number
from evomed_learn.methods.additive.base import MAX_MAGNITUDE, AdditiveEstimator
from evomed_learn.methods.additive.front import Entry
from evomed_learn.methods.additive.rounding import rounded
from evomed_learn.methods.base import EvolvedRegressor
from evomed_learn.methods.context import FitContext
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Sum, Validation
from evomed_learn.models.links import Interval

# An interval's width follows the score if the errors' size does so by this many standard errors.
SPREAD_EVIDENCE = 3.0


@dataclass(kw_only=True, eq=False, repr=False)
class FormulaRegressor(AdditiveEstimator, EvolvedRegressor):
    """A number as a short sum, found by the search of `FormulaClassifier`, with its settings.

    Parameters
    ----------
    coverage : float
        The share of new patients that a prediction interval is to hold. Its limits come from
        the out-of-fold errors; with `validation_fraction=0`, from the training errors, widened.
    """

    coverage: float = 0.9

    def predict_interval(self, X: Any) -> Array:
        """Each row's lower and upper limit, of shape (rows, 2)."""
        features = self._features(X)
        found = self.model_.output_values(features)
        return np.column_stack([found["lower"], found["upper"]])

    def evolve_model(self, dataset: Dataset, context: FitContext) -> AdditiveModel:
        check_number("coverage", self.coverage, 0.5, 0.999)
        if np.abs(dataset.y).max() > MAX_MAGNITUDE:
            raise EvomedError(f"y has numbers beyond {MAX_MAGNITUDE:g}; change its unit")
        errors = dataset.y - np.average(dataset.y, weights=dataset.weights)
        spread = float(np.average(errors**2, weights=dataset.weights)) ** 0.5
        self._unit = spread if spread and np.ptp(dataset.y) else 1.0
        return self.search(replace(dataset, y=dataset.y / self._unit), context, self._unit)

    def _finish(self, sums: tuple[Sum, ...], entry: Entry, unseen: Dataset | None) -> AdditiveModel:
        rows = unseen or entry.model.dataset
        scores = self._unit * (entry.fitted if entry.scores is None else entry.scores)[:, 0]
        y, weights, validation = self._unit * rows.y, rows.weights, None
        errors = y - scores
        if unseen is None:
            # Akaike's final prediction error; a term's shape is one more parameter.
            fitted = min(1 + 2 * len(entry.model.members), len(y) / 2)
            errors *= ((len(y) + fitted) / (len(y) - fitted)) ** 0.5
        else:
            validation = validation_of_number(errors, y, weights)
        link = conformal_interval(scores, errors, weights, float(self.coverage), y.min() >= 0)
        return AdditiveModel(sums, validation=validation, link=link)


def validation_of_number(errors: Array, y: Array, weights: Array) -> Validation:
    squared, absolute = np.average([errors**2, np.abs(errors)], 1, weights).tolist()
    variance = float(np.cov(y, aweights=weights, ddof=0))
    metrics = {"R²": 1 - squared / variance if variance else 0.0, "MAE": absolute}
    return Validation(len(y), squared, metrics=metrics)


def conformal_interval(
    scores: Array, errors: Array, weights: Array, coverage: float, never_negative: bool
) -> Interval:
    """Conformal limits, which miss as often on either side."""
    spread = _spread(scores, np.abs(errors))
    sizes = np.maximum(spread[0] + spread[1] * scores, spread[2]) if spread else 1.0
    level = min(1.0, (1 + coverage) / 2 * (1 + 1 / len(errors)))
    below, above = (
        max(0.0, rounded(np.quantile(each, level, weights=weights, method="inverted_cdf")))
        for each in (-errors / sizes, errors / sizes)
    )
    needs_floor = never_negative and (scores - below * sizes).min() < 0
    return Interval(coverage, below, above, spread, 0.0 if needs_floor else None)


def _spread(scores: Array, sizes: Array) -> tuple[float, float, float] | None:
    """The errors' size as a line in the score, held to at least its mean in the closest fifth."""
    centred = scores - scores.mean()
    products = centred * (sizes - sizes.mean())
    if abs(products.sum()) <= SPREAD_EVIDENCE * np.linalg.norm(products):
        return None
    slope = rounded(products.sum() / (centred @ centred))
    closest = sizes[np.argsort(slope * scores)[: len(sizes) // 5 + 1]].mean()
    least = max(closest, sizes.mean() / 10)
    return rounded(sizes.mean() - slope * scores.mean()), slope, rounded(least)
