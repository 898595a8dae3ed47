"""Estimates with 95% confidence intervals, from each patient's influence on them.

Summed by patient, influences give the sandwich variance, which for an AUC is DeLong's. They
subtract and average as the estimates do, so paired differences need nothing more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, chdtri, expit, logit, stdtrit

from evomed import Array

TAIL = 0.025
# The most variance that training adds, in units of the test rows'. The overlap between folds adds
# up to one, and the final model's own luck another; a jackknife overstates an unstable search.
MAX_TRAINED = 2
Scale = Literal["share", "concordance", "positive", "plain"]


class Estimate(NamedTuple):
    """A value and its 95% confidence interval. What is undefined is None."""

    value: float | None
    interval: tuple[float, float] | None = None


Estimates = dict[str, Estimate]


class Measure(NamedTuple):
    """A metric of one prediction for each row; NaN if it is undefined.

    Attributes
    ----------
    influence : the value's derivative by each row's weight
    among : the weights of the rows that its precision rests on: for a sensitivity, the cases
    scale : the values that it can take, which shape its interval
    """

    value: float
    influence: Array
    among: Array
    scale: Scale = "plain"


def ratio(above: Array, below: Array, scale: Scale = "plain") -> Measure:
    """Of two sums over the rows."""
    total = below.sum() or np.nan
    value = above.sum() / total
    return Measure(value, (above - value * below) / total, below != 0, scale)


def undefined(n_rows: int) -> Measure:
    return ratio(np.zeros(n_rows), np.zeros(n_rows))


@dataclass(frozen=True, eq=False)
class Statistic:
    """A metric over all repeats of a cross-validation.

    Attributes
    ----------
    influence : of shape (repeats, patients)
    folds : of the same shape; None if no patient trained a model
    n_patients, n_rows : how many of equal weight its precision rests on
    """

    value: float
    influence: Array
    n_patients: float
    n_rows: float
    scale: Scale
    folds: Array | None

    @classmethod
    def of(cls, repeats: Sequence[Measure], patients: Array, folds: Array | None) -> "Statistic":
        kept = [n for n, each in enumerate(repeats) if np.isfinite(each.value)] or [0]
        defined, folds = [repeats[n] for n in kept], None if folds is None else folds[kept]
        weights = [each.among * 1.0 for each in defined]
        n_patients = float(np.mean([_effective(np.bincount(patients, each)) for each in weights]))
        n_rows = float(np.mean([_effective(each) for each in weights]))
        influence = np.array([np.bincount(patients, each.influence) for each in defined])
        value = float(np.mean([each.value for each in defined]))
        return cls(value, influence, n_patients, n_rows, defined[0].scale, folds)

    @property
    def variance(self) -> float:
        total = (self.influence.mean(axis=0) ** 2).sum()
        if self.folds is not None:
            total += self._from_training(total, self.folds) + self._between_models(self.folds)
        return float(total * self.n_patients / max(self.n_patients - 1, 1))

    def _from_training(self, tested: float, folds: Array) -> float:
        """In cross-validation a patient moves the result twice: as a test row, and by training.

        The usual variance has only the first part (Bates, Hastie and Tibshirani 2024). The second
        shows in how a patient's influence differs between repeats, whose models each leave out
        another fold, as in a jackknife. With one repeat it is taken at its largest.
        """
        between = self.influence.var(axis=0, ddof=1).sum() if len(folds) > 1 else np.inf
        return float(min(MAX_TRAINED * tested, max(folds.max(), 1) * between))

    def _between_models(self, folds: Array) -> float:
        """How far the folds' results differ beyond chance. The final model is one more of them."""
        k = max(int(folds.max()) + 1, 2)
        sums = [np.bincount(*each) for each in zip(folds, self.influence, strict=True)]
        # A concordance is over pairs, each of which has added to two patients of its fold.
        seen = sum((each**2).sum() for each in sums) / (4 if self.scale == "concordance" else 1)
        df = len(folds) * (k - 1)
        by_chance = (self.influence**2).sum() * (k - 1) / k * chdtri(df, 2 * TAIL) / df
        return float(max(seen - by_chance, 0) * k**2 / df)

    def estimate(self) -> Estimate:
        value, variance, n = self.value, self.variance, self.n_patients
        if not np.isfinite(value):
            return Estimate(None)
        if self.scale == "share" or (self.scale == "concordance" and value in (0, 1)):
            # Korn and Graubard's effective sample size. One made-up patient keeps it finite at
            # 0 and 1, where it is the number of patients.
            size = min(self.n_rows, (value * (1 - value) + 1 / n) / (variance + 1 / n**2))
            size *= (_quantile(max(self.n_rows - 1, 1)) / _quantile(max(n - 1, 1))) ** 2
            return Estimate(value, _clopper_pearson(value * size, size))
        # The logit already allows for a concordance whose errors are a few patients'.
        df = n - 1 if self.scale == "concordance" else self._degrees_of_freedom()
        return with_interval(value, variance, df, self.scale)

    def minus(self, other: "Statistic") -> Estimate:
        """The paired difference."""
        ours, theirs = self.influence, other.influence
        if len(ours) > 1 and len(theirs) > 1:
            ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
        influence, n = ours - theirs, min(self.n_patients, other.n_patients)
        folds = self.folds if self.folds is not None else other.folds
        folds = None if folds is None else np.resize(folds, influence.shape)
        paired = replace(self, influence=influence, n_patients=n, folds=folds)
        if not np.isfinite(value := self.value - other.value):
            return Estimate(None)
        variance = paired.variance
        # Few patients may happen to agree, so each side gets one more (Bonett and Price 2012).
        if self.scale == "share" or (self.scale == "concordance" and not variance):
            variance += 2 / n**2
        found = with_interval(value, variance, paired._degrees_of_freedom())
        if found.interval and self.scale in ("share", "concordance"):
            return Estimate(value, (max(found.interval[0], -1.0), min(found.interval[1], 1.0)))
        return found

    def _degrees_of_freedom(self) -> float:
        """Satterthwaite's: fewer where a few patients make up most of the variance."""
        squares = self.influence.mean(axis=0) ** 2
        spread = len(squares) * squares.var()
        return float(
            min(self.n_patients - 1, 2 * squares.sum() ** 2 / spread if spread else np.inf)
        )


def mean_measure(measures: Sequence[Measure], weights: Sequence[int] | None = None) -> Measure:
    value = np.average([each.value for each in measures], weights=weights)
    influence = np.average([each.influence for each in measures], 0, weights)
    among = np.average([each.among / (each.among.sum() or 1) for each in measures], 0, weights)
    return Measure(value, influence, among, measures[0].scale)


def mean_of_samples(statistics: Sequence[Statistic]) -> Estimate:
    """The mean in the population that these independent samples, such as hospitals, come from."""
    defined = [each for each in statistics if np.isfinite(each.value)]
    if len(defined) < 2:
        return Estimate(None)
    values, within = np.transpose([(each.value, each.variance) for each in defined])
    variance = max(values.var(ddof=1), within.mean()) / len(defined)
    return with_interval(float(values.mean()), variance, len(defined) - 1, defined[0].scale)


def with_interval(value: float, variance: float, df: float, scale: Scale = "plain") -> Estimate:
    """Student's interval, on a scale where the value has no bounds."""
    at_bound = (scale != "plain" and value == 0) or (
        scale in ("share", "concordance") and value == 1
    )
    if df < 1 or at_bound or not np.isfinite(variance):
        return Estimate(value)
    reach = np.array([-1, 1]) * _quantile(df) * np.sqrt(variance)
    if scale == "plain":
        low, high = value + reach
    elif scale == "positive":
        low, high = value * np.exp(np.minimum(reach / value, 700))
    else:
        low, high = expit(logit(value) + reach / (value * (1 - value)))
    return Estimate(value, (float(low), float(high)))


def _effective(weights: Array) -> float:
    """Kish's effective number."""
    return float(weights.sum() ** 2 / ((weights**2).sum() or 1))


def _quantile(df: float) -> float:
    return float(stdtrit(df, 1 - TAIL))


def _clopper_pearson(hits: float, size: float) -> tuple[float, float]:
    low = betaincinv(hits, size - hits + 1, TAIL) if hits > 0 else 0
    high = betaincinv(hits + 1, size - hits, 1 - TAIL) if hits < size else 1
    return float(low), float(high)


def plain_estimates(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """As JSON has them."""
    intervals = {name: each.interval and list(each.interval) for name, each in estimates.items()}
    return {name: each.value for name, each in estimates.items()} | {"intervals": intervals}
