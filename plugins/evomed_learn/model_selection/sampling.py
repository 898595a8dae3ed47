"""Choosing fewer rows without losing a rare class."""

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset

# A sample keeps this many rows of a rare class, if there is room.
RARE_CLASS_ROWS = 100


def sample(dataset: Dataset, count: int, rng: np.random.Generator) -> Dataset:
    """About so many rows, with those of rare classes, and of two groups if there are two."""
    if count >= len(dataset.y):
        return dataset
    sides = (dataset.groups != dataset.groups[0]).astype(int)
    return dataset.standing_for_all(pick_rows(dataset.strata, sides, count, rng))


def pick_rows(y: Array, folds: Array, size: int, rng: np.random.Generator) -> Array:
    """The same share of each class that is not rare, from every fold alike.

    The shares must be true to the row. Among classes of equal size an SVM has no intercept, and
    a kernel wins by margins so small that the whole table's intercept drowns them.
    """
    counts = np.bincount(y)
    least = np.minimum(counts, min(RARE_CLASS_ROWS, size // (2 * len(counts))))
    is_rare = counts * size / len(y) < least
    share = (size - least[is_rare].sum()) / counts[~is_rare].sum()
    # Each row's place in a queue of its class and fold, from 0 to 1.
    cells, places = y * (folds.max() + 1) + folds, np.empty(len(y))
    for cell in np.unique(cells):
        rows = rng.permutation(np.flatnonzero(cells == cell))
        places[rows] = np.arange(len(rows)) / len(rows)
    picked = places == 0
    for label, wanted in enumerate(np.maximum(least, np.round(share * counts)).astype(int)):
        rows = np.flatnonzero(y == label)
        picked[rows[places[rows].argsort(kind="stable")[:wanted]]] = True
    return np.flatnonzero(picked)
