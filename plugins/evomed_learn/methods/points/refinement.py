"""A local search on a card's expected AUC, which sees the ties that a squared error cannot."""

import numpy as np

from evomed import Array
from evomed_learn.methods.points.plugins import CONDITION, MAX_SWEEPS, POINTS, Cards
from evomed_plugins.engine import kernel

# Of a larger table, about so many rows are read.
MAX_ROWS = 10_000


def refined(genes: Array, cards: Cards, values: Array, expected: Array) -> Array:
    """Give each item in turn the best condition and points, until none moves.

    `values` are the conditions' by row. `expected` are the rows' negatives and positives.
    """
    rows = slice(None, None, max(1, values.shape[1] // MAX_ROWS))
    values, expected = values[:, rows].copy(), expected[:, rows].copy()
    genes, most, unmoved = genes.copy(), int(cards.max_points), 0
    for item in np.tile(np.arange(len(genes)), MAX_SWEEPS):
        conditions, points = np.delete(genes, item, axis=0).T
        totals = (points.astype(float) @ values[conditions]).astype(np.int64)
        totals += most - totals.min()
        others = np.array([np.bincount(totals, e, totals.max() + most + 1) for e in expected])
        pairs = np.zeros((len(values), most))
        _count_pairs(values, expected, totals, others, np.empty_like(others), pairs)
        pairs[conditions] = pairs[~cards.allowed[item]] = -1
        condition, fewer = np.unravel_index(pairs.argmax(), pairs.shape)
        if pairs.max() > pairs[genes[item, CONDITION], genes[item, POINTS] - 1] * (1 + 1e-6):
            genes[item], unmoved = (condition, fewer + 1), 0
        if (unmoved := unmoved + 1) == len(genes):
            break
    return genes


@kernel
def _count_pairs(
    values: Array, expected: Array, totals: Array, others: Array, met: Array, pairs: Array
) -> None:
    """The concordant pairs, ties as halves, if each condition adds 1, 2 or more points.

    `others` are the negatives and the positives by total without it.
    """
    for n in range(len(values)):
        met[:], sign = 0.0, 0
        for row in range(len(totals)):
            if values[n, row]:
                sign = values[n, row]
                met[0, totals[row]] += expected[0, row]
                met[1, totals[row]] += expected[1, row]
        for points in range(1, pairs.shape[1] + 1):
            below = 0.0
            for total in range(others.shape[1]):
                # What wraps around is an empty margin.
                source = (total - sign * points) % others.shape[1]
                negatives = others[0, total] - met[0, total] + met[0, source]
                positives = others[1, total] - met[1, total] + met[1, source]
                pairs[n, points - 1] += positives * (below + negatives / 2)
                below += negatives
