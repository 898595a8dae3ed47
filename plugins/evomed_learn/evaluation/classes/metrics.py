"""The metrics of a classifier's held-out predictions, each with the rows' influences."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from evomed import Array
from evomed_learn.evaluation.cohort import Predictions, blocks, varies_within
from evomed_learn.evaluation.intervals import Measure, mean_measure, ratio, undefined
from evomed_learn.evaluation.risks import MIN_PROBABILITY, concordance, log_odds
from evomed_learn.outcomes.newton import minimise

TOLERANCE = 1e-9


def overall(said: Predictions, y: Array, positive: int | None) -> Iterator[tuple[str, Measure]]:
    """Without a `positive` class, those of one class against the rest are means over classes."""
    present, everyone, right = np.unique(y), np.ones(len(y)), said.decisions == y
    classes = present.tolist() if positive is None else [positive]
    # A running mean, as a hundred classes' influences would fill the memory.
    means = dict(against_rest(said, y, classes[0]))
    for count, c in enumerate(classes[1:], 1):
        for name, measure in against_rest(said, y, c):
            means[name] = mean_measure([means[name], measure], [count, 1])
    if len(classes) > 1:
        # The classes' excesses and shortfalls cancel.
        means["observed_expected"] = undefined(len(y))
    yield from means.items()
    yield "accuracy", ratio(right, everyone, "share")
    recalls = [ratio(right & (y == c), y == c, "share") for c in present]
    yield "balanced_accuracy", mean_measure(recalls) if len(present) > 1 else undefined(len(y))
    errors = ((said.values - (y[:, None] == np.arange(said.values.shape[1]))) ** 2).sum(axis=1)
    yield "brier", ratio(errors / (2 if said.values.shape[1] == 2 else 1), everyone, "positive")


def against_rest(said: Predictions, y: Array, c: int) -> Iterator[tuple[str, Measure]]:
    ill, flagged, risks = y == c, said.decisions == c, said.values[:, c]
    yield "auc", auc(risks, ill, said.folds)
    yield "sensitivity", ratio(ill & flagged, ill, "share")
    yield "specificity", ratio(~ill & ~flagged, ~ill, "share")
    yield "ppv", ratio(ill & flagged, flagged, "share")
    yield "npv", ratio(~ill & ~flagged, ~flagged, "share")
    yield "observed_expected", ratio(ill, risks, "positive")
    z, slope, intercept = log_odds(risks), undefined(len(y)), undefined(len(y))
    if ill.any() and not ill.all():
        (intercept,) = logistic_fit(np.ones((len(z), 1)), z, ill, np.eye(1))
    if has_slope(said, ill, c):
        (slope,) = logistic_fit(np.c_[np.ones(len(z)), z], z, ill, np.eye(2)[1:])
        slope = slope._replace(value=slope.value + 1)
    yield "calibration_slope", slope
    yield "calibration_intercept", intercept


def has_slope(said: Predictions, ill: Array, c: int) -> bool:
    """Not so if the risks part the two sides completely, or differ only between folds."""
    z = log_odds(said.values[:, c])
    overlap = all(z[a].min(initial=np.inf) < z[~a].max(initial=-np.inf) for a in (ill, ~ill))
    return overlap and varies_within(z, said.folds)


def auc(risks: Array, ill: Array, folds: Array) -> Measure:
    """Only rows that one model scored are compared: two models' scales may differ."""
    ordered, pairs = np.zeros((2, len(ill)))
    for rows in blocks(folds):
        _, rank = np.unique(risks[rows], return_inverse=True)
        cases, others = (np.bincount(rank, side) for side in (ill[rows], ~ill[rows]))
        below, above = others.cumsum() - others / 2, cases.sum() - cases.cumsum() + cases / 2
        ordered[rows] = np.where(ill[rows], below[rank], above[rank])
        pairs[rows] = np.where(ill[rows], others.sum(), cases.sum())
    return concordance(ordered, pairs, risks, folds, ill if 2 * ill.sum() < len(ill) else ~ill)


def logistic_fit(design: Array, offset: Array, ill: Array, contrasts: Array) -> Iterator[Measure]:
    """These combinations of the coefficients of a logistic regression."""
    penalty = np.eye(design.shape[1]) * TOLERANCE

    def objective(coefficients: Array) -> tuple[float, Array]:
        scores = offset + design @ coefficients
        loss = np.logaddexp(0, np.where(ill, -scores, scores)).sum()
        return loss + coefficients @ penalty @ coefficients / 2, expit(scores)

    def inverse_hessian(risks: Array) -> Array:
        hessian = (design.T * risks * (1 - risks)) @ design + penalty
        return np.asarray(np.linalg.pinv(hessian, hermitian=True))

    def direction(coefficients: Array, risks: Array) -> Array:
        step = inverse_hessian(risks) @ (design.T @ (ill - risks) - penalty @ coefficients)
        return np.asarray(step / max(1, np.abs(step).max() / 4))

    coefficients = minimise(objective, direction, np.zeros(design.shape[1]), TOLERANCE)
    _, risks = objective(coefficients)
    inverse = inverse_hessian(risks)
    # As in a jackknife, a row counts for more the further it has pulled the fit to itself.
    leverage = risks * (1 - risks) * ((design @ inverse) * design).sum(axis=1)
    residuals = (ill - risks) / np.maximum(1 - leverage, MIN_PROBABILITY)
    for contrast in contrasts:
        influence = design @ (inverse @ contrast) * residuals
        yield Measure(contrast @ coefficients, influence, np.ones(len(ill), bool))
