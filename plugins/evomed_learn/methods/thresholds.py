"""From what the user aims at to the probability from which a row counts as positive."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evomed import Array, EvomedError, check_number
from evomed_learn.methods import PREVALENCE
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import complete_folds
from evomed_learn.notices import notify, without_notices
from evomed_learn.preprocessing.counts import are_counts

DIGITS, INNER_FOLDS = 3, 5
# A threshold must have finite log-odds.
MARGIN = 1e-12


class ThresholdRule(NamedTuple):
    """A classifier's settings of these names. At most one is given."""

    threshold: float | str | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    @classmethod
    def of(cls, estimator: Any) -> "ThresholdRule":
        """Its checked settings."""
        rule = cls(*(getattr(estimator, name, None) for name in cls._fields))
        if len(rule.given) > 1:
            raise EvomedError(f"{' and '.join(rule.given)} each set the threshold; give only one")
        for name, value in rule.given.items():
            if name != "threshold":
                check_number(name, value, 0.01, 1)
            elif value != PREVALENCE:
                check_number(f"threshold, unless {PREVALENCE!r},", value, MARGIN, 1 - MARGIN)
        return rule

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    @property
    def needs_held_out_rows(self) -> bool:
        return self.sensitivity is not None or self.specificity is not None

    def __str__(self) -> str:
        if self.needs_held_out_rows:
            ((name, value),) = self.given.items()
            return f"set on inner folds for a {name} of {value:g} on new patients"
        if self.threshold == PREVALENCE:
            return "the prevalence in the training rows"
        return f"a probability of {self.threshold or 0.5:g}"


def choose_threshold(
    rule: ThresholdRule, risks: Array | None, cases: Array, weights: Array, groups: Any = None
) -> float:
    """The probability of the positive class from which it is predicted.

    Parameters
    ----------
    risks : that probability for each row, out of fold; read only if `rule.needs_held_out_rows`
        Given several sets of them, of shape (sets, rows), the target holds for each.
    cases : a mask of the positive rows
    weights : see `are_counts`
    groups : each row's patient, where a patient has several rows
    """
    if rule.threshold == PREVALENCE:
        return _rounded(float(weights @ cases / weights.sum()), round)
    if not rule.needs_held_out_rows:
        return float(rule.threshold or 0.5)
    ((name, target),) = rule.given.items()
    # A specificity is the sensitivity of the other class, under the opposite ranking.
    rows, sign = (cases, 1) if name == "sensitivity" else (~cases, -1)
    weights = weights[rows]
    n = count_patients(weights, None if groups is None else groups[rows])
    # A new patient is one of n + 1, and as likely as any to rank last (conformal risk control).
    may_miss = (1 - target) - target / n + 1e-9
    if may_miss < 0:
        needed = f"at least {math.ceil(target / (1 - target) - 1e-9)}" if target < 1 else "all"
        notify(
            f"{n:.0f} {'positive' if sign > 0 else 'negative'} patients are too few to promise a "
            f"{name} of {target:g}, which takes {needed}; expect about {n / (n + 1):.2f}"
        )
    last = math.inf
    for scores in sign * np.atleast_2d(np.asarray(risks))[:, rows]:
        order = scores.argsort(kind="stable")
        missed = (weights[order].cumsum() / weights.sum())[:-1]
        last = min(last, scores[order[np.searchsorted(missed, may_miss, "right")]])
    # Clear of that patient's risk, so that equal risks fall on the safe side in any arithmetic.
    return _rounded(sign * (last - MARGIN), math.floor if sign > 0 else math.ceil)


def out_of_fold(rows: Dataset, predict: Callable[[Array], Array], rng: Any) -> Array:
    """Each row's probabilities, where `predict` fits without the rows of a mask and scores them."""
    folds, values = complete_folds(rows, INNER_FOLDS, rng), np.zeros((len(rows.y), rows.n_classes))
    for fold in np.unique(folds):
        with without_notices():
            values[folds == fold] = predict(folds == fold)
    return values


def count_patients(weights: Array, groups: Array | None) -> float:
    """How many patients of equal weight these rows of one class are worth."""
    if groups is not None and len(np.unique(groups)) < len(groups):
        weights = np.bincount(groups, weights)
    elif are_counts(weights):
        return float(weights.sum())
    return float(weights.sum() ** 2 / (weights**2).sum())


def _rounded(probability: float, direction: Any) -> float:
    """To a few digits of the distance from 0 or from 1, whichever is nearer."""
    probability = min(max(probability, MARGIN), 1 - MARGIN)
    unit = 10 ** (DIGITS - 1 - math.floor(math.log10(min(probability, 1 - probability))))
    return float(direction(probability * unit) / unit)
