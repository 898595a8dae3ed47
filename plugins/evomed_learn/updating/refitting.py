"""New numbers for a model whose terms stay as they are (Steyerberg et al., 2004)."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from scipy.optimize import brentq
from scipy.special import expit

from evomed import Array
from evomed_learn.methods.additive.regression import regress
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Sum
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import FormulaModel
from evomed_learn.models.links import BaselineHazard, CutPoints
from evomed_learn.models.points import PointScore
from evomed_learn.outcomes.continuous import Continuous
from evomed_learn.outcomes.recalibration import RIGID, recalibrate
from evomed_plugins.expressions import inputs_of, values_of

TOLERANCE, DIGITS = 1e-7, 4
# Keeps a slope finite where a few rows are separated perfectly.
SLOPE_RIDGE = 1.0
# One over the variances that are tried for a coefficient's change, in its term's own spread.
RIDGES = np.geomspace(1e5, 1, 11)


def linear_predictors(model: Any, X: Array) -> Array:
    """The scores on the scale of the outcome's link, of shape (rows, scores)."""
    if isinstance(model, AdditiveModel):
        return model.scores(X)
    logits = model.calibration.logits(model.scores(X))
    return np.asarray(np.diff(logits) if logits.shape[1] == 2 else logits)


def calibration_line(
    rows: Dataset, scores: Array, ridge: float = SLOPE_RIDGE
) -> tuple[float, Array]:
    """The slope and the intercepts of least loss. An outcome with a baseline has no intercept."""
    if scores.shape[1] > 1:
        found = recalibrate(rows.outcome, scores, rows.targets, rows.weights, ridge, TOLERANCE)  # type: ignore[arg-type]
        return float(found[0]), found[1]
    scaled, unit = _in_spreads(rows, scores)
    mean = float(scores.mean())
    columns = np.array([np.ones(len(scores)), (scores[:, 0] - mean) / unit])
    start, ridges = np.array([mean / unit, 1.0]), np.array([1e-6, ridge])
    level, slope = regress(scaled, columns, np.zeros(2, int), start, ridges, start, TOLERANCE)[0]
    return float(slope), np.array([level * unit - slope * mean])


def refitted(model: Any, rows: Dataset, what: str, fixed: Collection[int] = ()) -> Any:
    """Terms that read the inputs in `fixed` change only by the common slope."""
    slope = 1.0
    if what != "intercept":
        slope = calibration_line(rows, linear_predictors(model, rows.X))[0]
    model = _moved(model, slope, np.zeros(1))
    if what == "coefficients" and model.n_terms:
        model = _revised(model, rows, fixed)
    scores, link = linear_predictors(model, rows.X), model.link
    if isinstance(link, BaselineHazard):
        return structs.replace(model, link=_baseline(link, rows, scores))
    if isinstance(link, CutPoints):
        shares = [float(np.mean(rows.y > rank)) for rank in range(len(link.cuts))]
        cuts = tuple(round(-_shift_for(share, expit, scores), DIGITS) for share in shares)
        return structs.replace(model, link=CutPoints(link.order, cuts))
    return _moved(model, 1.0, calibration_line(rows, scores, RIGID)[1])


def _baseline(link: BaselineHazard, rows: Dataset, scores: Array) -> BaselineHazard:
    """With the right average risk at each time, which Breslow's is not if the slope is wrong.

    The averages are those under the best slope, which unlike Kaplan and Meier's allow censoring
    to depend on the score.
    """

    def risk(log_hazard: Array) -> Array:
        return np.asarray(-np.expm1(-np.exp(np.minimum(log_hazard, 200))))

    best = calibration_line(rows, scores)[0] * scores[:, 0]
    link = link.learn(best, rows.y, rows.weights, link.horizon, link.time_column)
    averages = (risk(best + np.log(each)).mean() if each else 0.0 for each in link.hazards)
    hazards = (each and _rounded(np.exp(_shift_for(each, risk, scores))) for each in averages)
    return structs.replace(link, hazards=tuple(hazards))


def _shift_for(average: float, risk: Callable[[Array], Array], scores: Array) -> float:
    """What must be added to the scores for their risks to have this average."""
    ends = np.log(average) - scores.max() - 1, 50 - scores.min()
    return float(brentq(lambda shift: risk(scores + shift).mean() - average, *ends, xtol=TOLERANCE))


def _in_spreads(rows: Dataset, scores: Array) -> tuple[Dataset, float]:
    """A number in units of its errors' spread, so that its squared error is a log-likelihood."""
    if not isinstance(rows.outcome, Continuous):
        return rows, 1.0
    unit = float(np.std(rows.y - scores[:, 0])) or 1.0
    return replace(rows, y=rows.y / unit), unit


def _rounded(value: float, digits: int = DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def _moved(model: Any, slope: float, shifts: Array) -> Any:
    """The model whose linear predictors are slope × this one's + shifts."""
    if isinstance(model, FormulaModel):
        line: Any = model.calibration
        intercepts = slope * np.array(line.intercepts)
        intercepts[-len(shifts) :] += shifts
        slopes = tuple(tuple(_rounded(slope * each, 6) for each in row) for row in line.slopes)
        moved = Calibration(slopes, tuple(_rounded(each, 6) for each in intercepts), line.bounds)
        return structs.replace(model, calibration=moved)
    old = [term.coefficient for total in model.sums for term in total.terms]
    new = old if slope == 1 else [_rounded(slope * each) for each in old]
    if isinstance(model, PointScore) and slope != 1:
        new = [_rounded(n * _rounded(slope * model.slope), 12) for n in model.points]
    return _with_numbers(model, [slope * each.intercept for each in model.sums] + shifts, new)


def _with_numbers(model: AdditiveModel, intercepts: Array, coefficients: list[float]) -> Any:
    remaining = iter(coefficients)
    sums = tuple(
        Sum(
            _rounded(intercept, 6),
            tuple(structs.replace(term, coefficient=next(remaining)) for term in total.terms),
        )
        for intercept, total in zip(intercepts, model.sums, strict=True)
    )
    return structs.replace(model, sums=sums)


def _revised(model: AdditiveModel, rows: Dataset, fixed: Collection[int]) -> Any:
    """Ridge regression towards the model's coefficients, as strong as is likeliest."""
    scores, n = model.scores(rows.X), len(model.sums)
    owners, terms = zip(*((k, t) for k, s in enumerate(model.sums) for t in s.terms), strict=True)
    (scaled, unit), values = (
        _in_spreads(rows, scores),
        values_of([t.expression for t in terms], rows.X),
    )
    means, varies = values.mean(axis=0), np.ptp(values, axis=0) > 0
    spreads = np.where(varies, values.std(axis=0), 1.0)
    is_free = varies & [not {*inputs_of(term.expression)} & {*fixed} for term in terms]
    columns = np.vstack([np.ones((n, len(values))), ((values - means) / spreads).T])
    start = np.append(scores.mean(axis=0), spreads * [term.coefficient for term in terms]) / unit

    best, least, latest = start, np.inf, start
    for ridge in RIDGES:
        ridges = np.append(np.full(n, 1e-6), np.where(is_free, ridge, RIGID))
        fit = regress(scaled, columns, np.r_[:n, owners], latest, ridges, start, 1e-3)
        # Laplace's approximation of the negative log marginal likelihood.
        cost = fit.objective + (np.linalg.slogdet(fit.hessian)[1] - np.log(ridges).sum()) / 2
        latest = fit.coefficients
        best, least = (latest, cost) if cost < least else (best, least)
    coefficients = list(map(_rounded, best[n:] * unit / spreads))
    intercepts = scores.mean(axis=0) - np.bincount(owners, means * coefficients, n)
    return _with_numbers(model, intercepts, coefficients)
