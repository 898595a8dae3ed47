"""Turning a trial into rounded formulas, with a threshold and out-of-fold results."""

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.cross_validation import CVResult
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.models.additive import AdditiveModel, Sum, Term, Validation
from evomed_learn.models.formula import Formula
from evomed_learn.outcomes.recalibration import RIGID, recalibrate

DIGITS = 3


def finish(
    trial: CVResult,
    final: WorkingModel,
    unseen: Dataset,
    order: tuple[int, ...],
    sensitivity: float | None,
) -> AdditiveModel:
    """The trial's formulas as they are printed."""
    design = final.design
    slopes = trial.slope * trial.coefficients[1:]
    used = slopes != 0
    slopes[used] = [float(f"{slope:.{DIGITS}g}") for slope in slopes[used]]
    # The intercepts make up for the slope and the rounding, so that the mean risk is right.
    sizes = design.from_units(np.vstack([np.zeros(slopes.shape[1]), slopes]))
    scores = design.scores(sizes)
    start = design.base_rates()[0] - np.average(scores, 0, design.weights)
    _, shift = recalibrate(design.outcome, scores + start, design.targets, design.weights, RIGID)
    intercepts = np.round(start + shift, DIGITS)
    strongest = np.argsort(-np.abs(sizes[1:]), axis=0, kind="stable")
    sums = tuple(
        Sum(float(b), tuple(Term(float(own[n]), Formula(final.terms[n])) for n in ranked if own[n]))
        for b, own, ranked in zip(intercepts, slopes.T, strongest.T, strict=True)
    )
    if trial.scores is None:
        return AdditiveModel(sums, order, (0.0,) * bool(order))
    scores = trial.scores if used.any() else np.broadcast_to(intercepts, trial.scores.shape)
    thresholds: tuple[float, ...] = ()
    predicted = scores.argmax(axis=1)
    if order:
        cases = unseen.y == 1
        thresholds = (threshold_for(sensitivity, scores[cases, 0], unseen.weights[cases]),)
        predicted = (scores[:, 0] >= thresholds[0]).astype(int)
    labels = order or range(unseen.n_classes)
    validation = _validation(trial, unseen, predicted, np.argsort(labels))
    return AdditiveModel(sums, order, thresholds, validation)


def threshold_for(sensitivity: float | None, scores: Array, weights: Array) -> float:
    """A round score that at least this share of the cases reaches, and no further case."""
    if sensitivity is None:
        return 0.0
    ranked = np.argsort(-scores, kind="stable")
    found = np.cumsum(weights[ranked]) / weights.sum()
    last = scores[ranked[np.argmax(found >= sensitivity - 1e-9)]]
    missed = scores[scores < last].max(initial=-np.inf)
    rounded = (round(float(last) - 0.5 * 10.0**-places, places) for places in range(2, 12))
    return next((each for each in rounded if missed < each <= last), float(last))


def _validation(trial: CVResult, unseen: Dataset, predicted: Array, numbers: Array) -> Validation:
    """`numbers` are the classes' numbers in the search, in the order of their labels."""
    actual, called = unseen.y[:, None] == numbers, predicted[:, None] == numbers

    def share(hits: Array, among: Array) -> tuple[float, ...]:
        return tuple((unseen.weights @ (hits & among) / (unseen.weights @ among)).tolist())

    loss = trial.loss / float(unseen.weights.sum())
    return Validation(len(predicted), loss, share(called, actual), share(~called, ~actual))
