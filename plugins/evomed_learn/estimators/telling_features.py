"""Which features of a wide table say most of the target, each on its own."""

import numpy as np

from evomed.batch import Array
from evomed_learn.tables.training import Training

# The table is read in strips of about this many cells, which stay in the processor's cache.
CELLS_AT_ONCE = 1 << 18
MAX_ROWS = 10_000


def telling_features(training: Training, rows: Array) -> Array:
    """The features' numbers, by falling squared correlation with the target or with its classes.

    That of a feature's distance from its mean counts too, so that a U-shaped effect is seen.
    Only the rows in the mask `rows` are read.
    """
    read = np.flatnonzero(rows)
    read = read[np.linspace(0, len(read) - 1, min(len(read), MAX_ROWS)).astype(int)]
    shares, y = training.weights[read] / training.weights[read].sum(), training.y[read]
    y = np.eye(training.n_classes)[y] if training.n_classes else y[:, None]
    targets = (_standardised(y, shares) * shares[:, None]).T
    step, merits = max(1, CELLS_AT_ONCE // len(y)), []
    for first in range(0, training.X.shape[1], step):
        values = _standardised(training.X[read, first : first + step], shares)
        forms = values, _standardised(np.abs(values), shares)
        merits.append(np.maximum(*(np.square(targets @ each).sum(axis=0) for each in forms)))
    return np.argsort(-np.concatenate(merits), kind="stable")


def _standardised(columns: Array, shares: Array) -> Array:
    # Less the first row, so that a constant becomes exactly 0.
    centred = columns - columns[0]
    centred -= shares @ centred
    deviations = np.sqrt(shares @ np.square(centred))
    return np.asarray(centred / np.where(deviations > 0, deviations, 1))
