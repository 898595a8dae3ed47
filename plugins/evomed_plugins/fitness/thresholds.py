"""Dynamic range selection: thresholds that cut a formula's output into classes."""

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.engine.compilation import kernel

CANDIDATES = 100


def range_thresholds(outputs: Array, y: Array, weights: Array) -> Array:
    """The thresholds that maximise the sum of the classes' recalls.

    Between each two neighbouring class values, equidistant candidates are tried, and the
    middle of the longest run of best ones is taken. An output at a threshold is above it.

    Parameters
    ----------
    outputs : array of shape (formulas, rows)
    y : array of shape (rows,), each row's class value

    Returns
    -------
    array of shape (formulas, classes − 1)
    """
    values, classes = np.unique(y, return_inverse=True)
    if len(values) < 2:
        raise EvomedError("thresholds need at least two classes")
    shares = weights / np.bincount(classes, weights)[classes]
    thresholds = np.empty((len(outputs), len(values) - 1))
    given = np.ascontiguousarray(outputs, np.float64), classes, shares, values.astype(np.float64)
    _choose(*given, thresholds, np.empty((len(values) + 1, CANDIDATES + 1)))
    return thresholds


def apply_thresholds(outputs: Array, thresholds: Array) -> Array:
    """Each output's class number, for shapes as in `range_thresholds`."""
    return np.asarray(sum(outputs >= column[:, None] for column in thresholds.T))


@kernel
def _choose(
    outputs: Array, classes: Array, shares: Array, values: Array, thresholds: Array, gains: Array
) -> None:
    for formula in range(len(outputs)):
        # gains[g, b]: the change in recall as the threshold of gap g rises past bin b.
        gains[:] = 0.0
        for row in range(len(classes)):
            own = classes[row]
            for gap in range(max(own - 1, 0), min(own + 1, len(values) - 1)):
                place = (outputs[formula, row] - values[gap]) / (values[gap + 1] - values[gap])
                slot = int(min(max(place * (CANDIDATES + 1), 0.0), CANDIDATES))
                gains[gap, slot] += shares[row] if gap == own else -shares[row]
        for gap in range(len(values) - 1):
            recall, best, run, longest, middle = 0.0, -np.inf, 0, 0, 0
            for candidate in range(CANDIDATES):
                recall += gains[gap, candidate]
                if recall > best + 1e-12:
                    best, run, longest = recall, 0, 0
                run = run + 1 if recall >= best - 1e-12 else 0
                if run > longest:
                    longest, middle = run, candidate - run // 2
            step = (values[gap + 1] - values[gap]) / (CANDIDATES + 1)
            thresholds[formula, gap] = values[gap] + (middle + 1) * step
