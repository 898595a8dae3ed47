"""Ordered classes under proportional odds: one score, and a cut point between neighbours."""

from typing import Any

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.notices import listing
from evomed_learn.outcomes.base import Derivatives, Outcome
from evomed_learn.outcomes.labels import class_number
from evomed_learn.outcomes.newton import minimise
from evomed_plugins.losses import logistic

# Stands for the cut points below the first class and above the last.
FAR = 1e9


class Ordinal(Outcome):
    """The target's values are ranks. The log-odds of a rank above k is score − cut point k."""

    def strata(self, y: Array) -> Array:
        return y

    def targets(self, y: Array) -> Array:
        """Ranks without gaps, as a fold may lack a class."""
        return np.unique(y, return_inverse=True)[1]

    def intercepts(self, targets: Array, weights: Array) -> Array:
        return np.zeros(1)

    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        return _profiled(scores[:, 0], targets, weights)[1]

    def cut_points(self, scores: Array, targets: Array, weights: Array) -> Array:
        """Those of greatest likelihood."""
        return _profiled(scores[:, 0], targets, weights)[0]


def _profiled(scores: Array, ranks: Array, weights: Array) -> tuple[Array, Derivatives]:
    """A row's probability is P(not too high) × P(not too low) × (1 − exp(−its class's width))."""
    counts = np.bincount(ranks, weights)
    latest: list[Any] = []

    def objective(cuts: Array) -> tuple[float, Any]:
        edges = np.concatenate([[-FAR], cuts, [FAR]])
        if (widths := np.diff(edges)).min() <= 0:
            return np.inf, None
        beyond = np.array([scores - edges[1:][ranks], edges[ranks] - scores])
        # Much faster than logaddexp, and than exp of what underflows.
        losses = np.maximum(beyond, 0) + np.log1p(np.exp(-np.minimum(np.abs(beyond), 40)))
        loss = float((losses @ weights).sum() - counts @ np.log(-np.expm1(-widths)))
        tails = logistic(beyond.clip(-40, 40))
        latest[:] = loss, weights * tails, weights * tails * (1 - tails), widths
        return loss, latest

    def direction(cuts: Array, found: Any) -> Array:
        _, first, second, widths = found
        above, below, upper, lower = (np.bincount(ranks, each) for each in (*first, *second))
        odds = 1 / np.expm1(np.minimum(widths, 40))
        gradient = (below + counts * odds)[1:] - (above + counts * odds)[:-1]
        shared = counts * odds * (1 + odds)
        hessian = np.diag((upper + shared)[:-1] + (lower + shared)[1:])
        hessian -= np.diag(shared[1:-1], 1) + np.diag(shared[1:-1], -1)
        return -np.linalg.solve(hessian + 1e-9 * np.eye(len(cuts)), gradient)

    cuts = np.empty(0)
    if len(counts) > 1:
        # Exact for equal scores, and close for normal ones.
        marginal = np.log(counts.cumsum()[:-1] / counts[::-1].cumsum()[-2::-1])
        start = scores.mean() + marginal * np.sqrt(1 + 0.35 * scores.var())
        cuts = minimise(objective, direction, start, 1e-3)
    else:
        objective(cuts)
    loss, (above, below), second, _ = latest
    return cuts, Derivatives(loss, (above - below)[:, None], second.sum(axis=0)[:, None])


def class_order(classes: Array, ordered: Any) -> tuple[int, ...]:
    """The classes' numbers from low to high. `ordered` may name more, as a fold may lack some."""
    if np.ndim(ordered) != 1:
        raise EvomedError(f"ordered_classes must list the labels from low to high, not {ordered!r}")
    order = []
    for label in ordered:
        try:
            order.append(class_number(label, classes, "ordered_classes"))
        except EvomedError:
            continue
    if len(set(order)) < len(order):
        raise EvomedError(f"ordered_classes names a class twice: {listing(ordered, 20)}")
    if len(lacking := np.delete(classes, order)):
        raise EvomedError(f"ordered_classes (--ordered) lacks the class {listing(lacking, 20)}")
    return tuple(order)
