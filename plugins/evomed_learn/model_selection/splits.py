"""Splits of a dataset that keep each patient on one side, and spread the strata evenly."""

import numpy as np

from evomed import Array, EvomedError
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.notices import listing

# How often folds are drawn in the hope of having each class in two of them.
MAX_DRAWS = 50


def hold_out(dataset: Dataset, fraction: float, rng: np.random.Generator) -> Array:
    """A mask of about that share of each class. Every class keeps rows outside it."""
    (stratum, rank, count), groups = _shuffle(dataset, rng), dataset.groups
    held = (rank < np.minimum(np.round(fraction * count), count - 1)[stratum])[groups]
    for lost in np.setdiff1d(dataset.strata, dataset.strata[~held]):
        held &= groups != groups[dataset.strata == lost][0]
    return np.asarray(held)


def stratified_folds(dataset: Dataset, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold."""
    stratum, rank, count = _shuffle(dataset, rng)
    return np.asarray(((np.cumsum(count) - count)[stratum] + rank)[dataset.groups] % n_folds)


def complete_folds(dataset: Dataset, n_folds: int, rng: np.random.Generator) -> Array:
    """Stratified folds that leave every class among each fold's training rows."""
    strata = dataset.strata
    for _ in range(MAX_DRAWS):
        folds = stratified_folds(dataset, n_folds, rng)
        if not (small := [each for each in np.unique(strata) if not np.ptp(folds[strata == each])]):
            return folds
    rows = strata == small[0]
    raise EvomedError(
        f"the class {listing(dataset.outcome.classes[small[:1]])} is too small: cross-validation "
        f"needs it in two folds, and it has {rows.sum()} row(s) of "
        f"{len(np.unique(dataset.groups[rows]))} patient(s); merge it or leave it out"
    )


def _shuffle(dataset: Dataset, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Each group's stratum (its rarest class) and random rank there, and the strata's sizes."""
    sizes = np.bincount(dataset.strata)
    rarity = sizes.argsort(kind="stable").argsort()
    # Group numbers that `take` has left unused form a last stratum of their own.
    stratum = np.full(dataset.groups.max() + 1, len(sizes))
    np.minimum.at(stratum, dataset.groups, rarity[dataset.strata])
    order = rng.permutation(len(stratum))
    order = order[stratum[order].argsort(kind="stable")]
    count = np.bincount(stratum)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - (np.cumsum(count) - count)[stratum[order]]
    return stratum, rank, count
