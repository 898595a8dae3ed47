"""Telling a real association from the luck of a search."""

import numpy as np
from scipy import sparse

from evomed import Array
from evomed_learn.methods.additive.cross_validation import CVResult
from evomed_learn.methods.additive.working_model import WorkingModel
from evomed_learn.model_selection.dataset import Dataset

# An out-of-fold association of so many standard errors needs no other evidence.
CLEAR = 4.0
# With fewer groups than this, such as hospitals, their sums are too few to show anything.
FEW_GROUPS = 30
FLIPS, FLIPS_AT_ONCE, SIGNIFICANCE = 1000, 20, 0.02


def is_significant(
    best: CVResult, unseen: Dataset, final: WorkingModel, rng: np.random.Generator
) -> bool:
    """Whether the labels depend on the features at all. The best of many settings can be luck."""
    count = len(np.unique(final.dataset.groups))
    ways = (False, True) if count < min(FEW_GROUPS, len(final.dataset.y)) else (False,)
    return any(
        _scores_follow(best, unseen, within) or _features_matter(final, rng, within)
        for within in ways
    )


def _within(rows: Dataset, values: Array) -> Array:
    """Less their group's weighted mean. What is left counts as evidence row by row."""
    groups = np.unique(rows.groups, return_inverse=True)[1]
    members = sparse.csr_array((rows.weights, (groups, np.arange(len(groups)))))
    centred = values - (members @ values / members.sum(axis=1)[:, None])[groups]
    # Rounding must not pass for variation in what is the same throughout a group.
    return np.where(np.abs(centred) > 1e-9, centred, 0.0)


def _scores_follow(best: CVResult, unseen: Dataset, within: bool) -> bool:
    if best.scores is None:
        return False
    # Probabilities are bounded, so one wild value cannot hide what the other rows show.
    both = unseen.targets, unseen.outcome.mean(best.scores)
    surplus, lead = (
        _within(unseen, a) if within else a - np.average(a, 0, unseen.weights) for a in both
    )
    by_row = unseen.weights * (surplus * lead).sum(axis=1)
    by_unit = by_row if within else np.bincount(unseen.groups, by_row)
    return bool(by_unit.sum() > CLEAR * np.linalg.norm(by_unit))


def _features_matter(final: WorkingModel, rng: np.random.Generator, within: bool) -> bool:
    """A test of the largest and of the summed squared slopes, by flipping each group's sign."""
    design, groups = final.design, np.unique(final.dataset.groups, return_inverse=True)[1]
    features = design.columns[:, 1 : 1 + final.n_linear]
    residuals = design.residuals(design.scores(design.base_rates()))
    if within:
        features, groups = _within(final.dataset, features), np.arange(len(groups))
        residuals = design.weights[:, None] * _within(final.dataset, design.targets)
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
