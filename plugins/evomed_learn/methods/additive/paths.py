"""The models that one dictionary of terms offers, from short and bold to long and cautious."""

from collections.abc import Iterator

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.regression import INTERCEPT_RIDGE, Design
from evomed_learn.methods.additive.working_model import WorkingModel

# A longer sum would nest deeper than a formula may.
MAX_TERMS_A_SCORE, MAX_TERMS = 100, 400
SIZES = (*range(1, 13), 14, 16, 18, 21, 25, 30, 36, 44, 55, 70, 100, 150, 250)
# Lasso penalties, in standard errors of a slope under the base rates, and the ridge beside each.
PENALTIES = (3.0, 2.0, 1.4, 1.0, 0.7, 0.45, 0.3, 0.18, 0.1, 0.05)
RIDGE_PER_LASSO = 2.0
EASY_TERMS, EASY_TERMS_A_FURTHER_SCORE = 12, 4

Setting = tuple[str, float]
NOTHING: Setting = ("pruned", 0)
# What does best over many tables when nothing else is known.
USUAL: Setting = ("shrunk", 0.45)


def easy_length(n_scores: int) -> int:
    """Past so many terms, a model is hard to take in."""
    return EASY_TERMS + EASY_TERMS_A_FURTHER_SCORE * (n_scores - 1)


def models_of(working: WorkingModel, linear_too: bool) -> Iterator[tuple[Setting, Array]]:
    """Each setting with its coefficients for the design's columns. The cheapest come first."""
    design, linear = working.design, np.arange(len(working.coefficients)) <= working.n_linear
    yield NOTHING, design.base_rates()
    shrunk = {}
    for penalty, model in _shrunk(design, linear | True):
        shrunk[penalty] = model
        yield ("shrunk", penalty), model
    usual = shrunk[USUAL[1]]
    yield ("trimmed", USUAL[1]), trimmed(design, usual, easy_length(usual.shape[1]))
    yield from ((("pruned", size), model) for size, model in _pruned(working))
    if linear_too:
        path = shrunk.items() if linear.all() else _shrunk(design, linear)
        yield from ((("linear", penalty), model) for penalty, model in path)


def _elastic_net(design: Design, start: Array, penalty: float, allowed: Array) -> Array:
    lasso = penalty * design.base_noise
    return design.fit(start, RIDGE_PER_LASSO * lasso.mean(), np.where(allowed, lasso, np.inf))


def _shrunk(design: Design, allowed: Array) -> Iterator[tuple[float, Array]]:
    """An elastic net, which suits many weak effects."""
    model, too_long = design.base_rates(), False
    for penalty in PENALTIES:
        if not too_long:
            longer = _elastic_net(design, model, penalty, allowed[:, None])
            # Weaker penalties would give still longer models, at the greatest cost of all.
            too_long = _excess(longer) > 0
            model = model if too_long else longer
        yield penalty, model


def trimmed(design: Design, model: Array, length: int) -> Array:
    """A model cut to so many terms, under the usual penalty."""
    excess = int(np.count_nonzero(model[1:])) - length
    if excess <= 0:
        return model
    shorter = _drop_weakest(design, model, 1.0, excess)
    return _elastic_net(design, shorter, USUAL[1], shorter != 0)


def _pruned(working: WorkingModel) -> Iterator[tuple[int, Array]]:
    """Backward elimination from the working model, which suits a few strong effects."""
    design, ridge = working.design, working.ridge

    def refit(start: Array) -> Array:
        return design.fit(start, ridge, np.where(start != 0, 0, np.inf))

    model = refit(working.coefficients)
    for size in reversed(SIZES):
        while (excess := _excess(model, size)) > 0:
            model = refit(_drop_weakest(design, model, ridge, excess))
        yield size, model


def _drop_weakest(design: Design, model: Array, ridge: float, count: int) -> Array:
    """Remove the terms that the loss misses least, each time letting the others make up for it."""
    used = model != 0
    used[0] = True
    owners, terms = np.nonzero(used.T)
    hessian = design.hessian(design.outcome.mean(design.scores(model)), terms, owners)
    inverse = np.linalg.inv(hessian + np.diag(np.where(terms, ridge, INTERCEPT_RIDGE)))
    values, removable = model[terms, owners], terms > 0
    for _ in range(count):
        candidates = np.flatnonzero(removable)
        weakest = candidates[np.argmin(values[candidates] ** 2 / inverse.diagonal()[candidates])]
        shift = inverse[weakest] / inverse[weakest, weakest]
        values -= values[weakest] * shift
        inverse -= np.outer(shift, inverse[weakest])
        removable[weakest] = False
    shorter = np.zeros_like(model)
    shorter[terms, owners] = values * (removable | (terms == 0))
    return shorter


def _excess(model: Array, size: int = MAX_TERMS) -> int:
    """How many terms must go, at the least, for the model to fit a formula of this size."""
    counts = np.count_nonzero(model[1:], axis=0)
    return int(max(counts.sum() - size, np.maximum(counts - MAX_TERMS_A_SCORE, 0).sum()))
