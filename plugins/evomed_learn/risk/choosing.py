"""Judging each setting out of fold, and turning the best into rounded formulas."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import betaln

from evomed.batch import Array
from evomed_learn.formula_model import Formula
from evomed_learn.risk.growing import Growth
from evomed_learn.risk.model import Candidate, Validation
from evomed_learn.risk.paths import NOTHING, USUAL, Setting, easy_length, models_of
from evomed_learn.risk.regression import recalibrate
from evomed_learn.risk.terms import add_up, values_of
from evomed_learn.tables.training import Training
from evomed_plugins.fitness.log_loss import chances, indicators, surprise

DIGITS = 3
# The share of the loss that a term must save to be worth reading.
TERM_SHARE = 0.001
# In nats: the price of going past an easy length, and of each term beyond it.
LONG_PRICE, LONG_TERM_PRICE = 2.0, 0.6
# The weight of the log of the number of ways to pick a model's terms. It favours a few of
# many columns, and all of a few.
SEARCH_PRICE = 0.5
# Inner folds are noisy, so a setting must beat the usual one by so many standard errors.
CAUTION = 2.5
# The ridge that holds a calibration slope at 1, and the least that it may be.
SLOPE_STIFFNESS, LEAST_SLOPE = 6.0, 0.2
RIGID = 1e12
# An out-of-fold association of so many standard errors needs no other evidence.
CLEAR = 4.0
# With fewer groups than this, such as hospitals, their sums are too few to show anything.
FEW_GROUPS = 30
FLIPS, FLIPS_AT_ONCE, SIGNIFICANCE = 1000, 20, 0.02


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting: its model of all rows, and its folds' calibrated scores of their held rows.

    `error` is the standard error of the difference between its loss and the usual setting's.
    `unshown` is the training loss that pruning cost this model beyond what it cost any fold.
    Without folds there are no scores, and the loss is Akaike's estimate.
    """

    coefficients: Array
    loss: float
    slope: float = 1.0
    scores: Array | None = None
    error: float = 0.0
    unshown: float = 0.0

    @property
    def n_terms(self) -> int:
        return int(np.count_nonzero(self.coefficients[1:]))

    @property
    def cautious_loss(self) -> float:
        return self.loss + self.unshown + CAUTION * self.error


def try_settings(
    final: Growth, folds: list[Growth], held: list[Array]
) -> tuple[dict[Setting, Trial], Training]:
    """Each setting's trial, and the held rows in the order of its scores."""
    whole, linear_too = final.training, any(growth.genes for growth in (final, *folds))
    models = models_of(final, linear_too)
    if not folds:
        return _without_folds(final, models), whole
    unseen = whole.take(np.concatenate(held))
    targets = indicators(unseen.y, whole.n_classes)
    parts: dict[Setting, list[Array]] = {setting: [] for setting in models}
    fold_losses = []
    for fold, rows in zip(folds, held, strict=True):
        values = np.nan_to_num(values_of(fold.terms, whole.X[rows])).clip(-1e100, 1e100)
        fold_models = models_of(fold, linear_too)
        fold_losses.append(_lost_by_pruning(fold, fold_models))
        for setting, model in fold_models.items():
            parts[setting].append(model[0] + values @ model[1:])
    trials, losses = {}, {}
    for setting, model in models.items():
        scores = np.vstack(parts.pop(setting)).clip(-100, 100)
        if not model[1:].any():
            scores[:] = model[0]
        slope, shift = recalibrate(scores, targets, unseen.weights, SLOPE_STIFFNESS)
        if slope < LEAST_SLOPE:
            slope = LEAST_SLOPE
            _, shift = recalibrate(slope * scores, targets, unseen.weights, RIGID)
        scores = slope * scores + shift
        losses[setting] = unseen.weights * surprise(scores, targets)
        trials[setting] = Trial(model, float(losses[setting].sum()), slope, scores)
    for setting, trial in trials.items():
        excess = np.bincount(unseen.groups, losses[setting] - losses[USUAL])
        trials[setting] = replace(trial, error=float(excess.std() * math.sqrt(len(excess))))
    # The same length can cost all rows' model a term that the folds, with other terms, kept.
    for setting, lost in _lost_by_pruning(final, models).items():
        unshown = (lost - max(each[setting] for each in fold_losses)) * unseen.weights.sum()
        trials[setting] = replace(trials[setting], unshown=max(0.0, float(unshown)))
    return trials, unseen


def _lost_by_pruning(growth: Growth, models: dict[Setting, Array]) -> dict[Setting, float]:
    """For each length, by how much the mean training loss is above the longest model's."""
    design = growth.design
    losses = {
        setting: design.loss(design.from_units(model)) / float(design.weights.sum())
        for setting, model in models.items()
        if setting[0] == "pruned"
    }
    return {setting: loss - min(losses.values()) for setting, loss in losses.items()}


def _without_folds(final: Growth, models: dict[Setting, Array]) -> dict[Setting, Trial]:
    design, trials = final.design, {}
    for setting, model in models.items():
        loss = design.loss(design.from_units(model))
        trials[setting] = Trial(model, float(loss + np.count_nonzero(model[1:])))
    return trials


def choose(trials: dict[Setting, Trial], max_terms: int | None) -> Trial:
    """The trial with terms whose loss and length are the best bargain."""
    on_offer = trials[NOTHING].coefficients[1:]
    n_scores, most = on_offer.shape[1], on_offer.size
    price = TERM_SHARE * min(trial.loss for trial in trials.values()) / n_scores

    def cost(trial: Trial) -> float:
        count, beyond = trial.n_terms, trial.n_terms - easy_length(n_scores)
        length = price * count + (LONG_PRICE + LONG_TERM_PRICE * beyond) * (beyond > 0)
        ways = -float(betaln(count + 1, most - count + 1))
        return float(trial.cautious_loss + length + SEARCH_PRICE * ways)

    allowed = (each for each in trials.values() if 0 < each.n_terms <= (max_terms or math.inf))
    return min(allowed, key=cost, default=trials[NOTHING])


def front_of(trials: dict[Setting, Trial], chosen: Trial) -> list[Trial]:
    """From the constant up, each length's best trial if it beats all shorter ones, or is chosen."""
    ranked = sorted(trials.values(), key=lambda each: -each.cautious_loss)
    by_length = {each.n_terms: each for each in (*ranked, trials[NOTHING], chosen)}
    front: list[Trial] = []
    for _, trial in sorted(by_length.items()):
        if trial is chosen or all(trial.loss < shorter.loss for shorter in front):
            front.append(trial)
    return front


def is_evidence(best: Trial, unseen: Training, final: Growth, rng: np.random.Generator) -> bool:
    """Whether the labels depend on the features at all. The best of many settings can be luck."""
    count = len(np.unique(final.training.groups))
    ways = (False, True) if count < min(FEW_GROUPS, len(final.training.y)) else (False,)
    return any(
        _scores_follow(best, unseen, within) or _features_matter(final, rng, within)
        for within in ways
    )


def _within(rows: Training, values: Array) -> Array:
    """Less their group's weighted mean. What is left counts as evidence row by row."""
    groups = np.unique(rows.groups, return_inverse=True)[1]
    members = sparse.csr_array((rows.weights, (groups, np.arange(len(groups)))))
    centred = values - (members @ values / members.sum(axis=1)[:, None])[groups]
    # Rounding must not pass for variation in what is the same throughout a group.
    return np.where(np.abs(centred) > 1e-9, centred, 0.0)


def _scores_follow(best: Trial, unseen: Training, within: bool) -> bool:
    if best.scores is None:
        return False
    # Probabilities are bounded, so one wild value cannot hide what the other rows show.
    both = indicators(unseen.y, unseen.n_classes), chances(best.scores)
    surplus, lead = (
        _within(unseen, a) if within else a - np.average(a, 0, unseen.weights) for a in both
    )
    by_row = unseen.weights * (surplus * lead).sum(axis=1)
    by_unit = by_row if within else np.bincount(unseen.groups, by_row)
    return bool(by_unit.sum() > CLEAR * np.linalg.norm(by_unit))


def _features_matter(final: Growth, rng: np.random.Generator, within: bool) -> bool:
    """A test of the largest and of the summed squared slopes, by flipping each group's sign."""
    design, groups = final.design, np.unique(final.training.groups, return_inverse=True)[1]
    features = design.columns[:, 1 : 1 + final.n_linear]
    residuals = design.residuals(design.columns @ design.base_rates())
    if within:
        features, groups = _within(final.training, features), np.arange(len(groups))
        residuals = design.weights[:, None] * _within(final.training, design.targets)
    seed, (largest, total) = rng.integers(2**63), np.zeros((2, 1 + FLIPS))
    for residual in residuals.T:
        by_group = sparse.csr_array((residual, (groups, np.arange(len(groups))))) @ features
        by_group /= np.maximum(np.linalg.norm(by_group, axis=0), 1e-300)
        # The same signs for every class, drawn in pieces to spare memory.
        flips, shape = np.random.default_rng(seed), (FLIPS_AT_ONCE, len(by_group))
        flipped = (flips.choice([-1.0, 1.0], shape) @ by_group for _ in range(FLIPS // shape[0]))
        squares = np.vstack([by_group.sum(axis=0), *flipped]) ** 2
        largest, total = np.maximum(largest, squares.max(axis=1)), total + squares.sum(axis=1)
    return any(np.mean(each >= each[0]) <= SIGNIFICANCE for each in (largest, total))


def finish(
    trial: Trial,
    final: Growth,
    unseen: Training,
    order: tuple[int, ...],
    sensitivity: float | None,
) -> Candidate:
    """The trial's formulas as they are printed."""
    design = final.design
    slopes = trial.slope * trial.coefficients[1:]
    used = slopes != 0
    slopes[used] = [float(f"{slope:.{DIGITS}g}") for slope in slopes[used]]
    # The intercepts make up for the slope and the rounding, so that the mean risk is right.
    sizes = design.from_units(np.vstack([np.zeros(slopes.shape[1]), slopes]))
    scores = design.columns @ sizes
    start = design.base_rates()[0] - np.average(scores, 0, design.weights)
    _, shift = recalibrate(scores + start, design.targets, design.weights, RIGID)
    intercepts = np.round(start + shift, DIGITS)
    strongest = np.argsort(-np.abs(sizes[1:]), axis=0, kind="stable")
    formulas = tuple(
        Formula(add_up(float(intercept), [final.terms[n] for n in ranked], own[ranked]))
        for intercept, own, ranked in zip(intercepts, slopes.T, strongest.T, strict=True)
    )
    if trial.scores is None:
        return Candidate(formulas, (0.0,) * bool(order), None)
    scores = trial.scores if used.any() else np.broadcast_to(intercepts, trial.scores.shape)
    thresholds: tuple[float, ...] = ()
    predicted = scores.argmax(axis=1)
    if order:
        cases = unseen.y == 1
        thresholds = (threshold_for(sensitivity, scores[cases, 0], unseen.weights[cases]),)
        predicted = (scores[:, 0] >= thresholds[0]).astype(int)
    labels = order or range(unseen.n_classes)
    return Candidate(
        formulas, thresholds, _validation(trial, unseen, predicted, np.argsort(labels))
    )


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


def _validation(trial: Trial, unseen: Training, predicted: Array, numbers: Array) -> Validation:
    """`numbers` are the classes' numbers in the search, in the order of their labels."""
    actual, called = unseen.y[:, None] == numbers, predicted[:, None] == numbers

    def share(hits: Array, among: Array) -> tuple[float, ...]:
        return tuple((unseen.weights @ (hits & among) / (unseen.weights @ among)).tolist())

    loss = trial.loss / float(unseen.weights.sum())
    return Validation(len(predicted), loss, share(called, actual), share(~called, ~actual))
