"""Prepared training rows, and splits of them that keep each patient on one side."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.tables.sampling import pick_rows


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of features with no blanks and no weight of zero.

    Attributes
    ----------
    y : each row's class number, or its target value if `n_classes` is 0
    groups : each row's patient as a number; without groups, every row is its own
    """

    X: Array
    y: Array
    weights: Array
    groups: Array
    n_classes: int

    def take(self, rows: Array) -> "Training":
        picked = {name: getattr(self, name)[rows] for name in ("X", "y", "weights", "groups")}
        return replace(self, **picked)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """A mask of about that share of each class. Every class keeps rows outside it."""
        stratum, rank, count = self._deal(rng)
        held = (rank < np.minimum(np.round(fraction * count), count - 1)[stratum])[self.groups]
        for lost in np.setdiff1d(self._strata, self._strata[~held]):
            held &= self.groups != self.groups[self._strata == lost][0]
        return np.asarray(held)

    def sample(self, count: int, rng: np.random.Generator) -> "Training":
        """About so many rows, with those of rare classes, and of two groups if there are two."""
        if count >= len(self.y):
            return self
        sides = (self.groups != self.groups[0]).astype(int)
        return self.standing_for_all(pick_rows(self._strata, sides, count, rng))

    def standing_for_all(self, rows: Array) -> "Training":
        """These rows, with weights that give each class its share of all rows back."""
        part = self.take(rows)
        shares = np.bincount(self._strata, self.weights) / np.bincount(part._strata, part.weights)
        factors = shares * len(rows) / len(self.y)
        return replace(part, weights=part.weights * factors[part._strata])

    def folds(self, n_folds: int, rng: np.random.Generator) -> Array:
        """Each row's fold, with the classes spread evenly."""
        stratum, rank, count = self._deal(rng)
        return np.asarray(((np.cumsum(count) - count)[stratum] + rank)[self.groups] % n_folds)

    @property
    def _strata(self) -> Array:
        return self.y if self.n_classes else np.zeros(len(self.y), int)

    def _deal(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Each group's stratum (its rarest class) and random rank there, and the strata's sizes."""
        sizes = np.bincount(self._strata)
        rarity = sizes.argsort(kind="stable").argsort()
        # Group numbers that `take` has left unused form a last stratum of their own.
        stratum = np.full(self.groups.max() + 1, len(sizes))
        np.minimum.at(stratum, self.groups, rarity[self._strata])
        order = rng.permutation(len(stratum))
        order = order[stratum[order].argsort(kind="stable")]
        count = np.bincount(stratum)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - (np.cumsum(count) - count)[stratum[order]]
        return stratum, rank, count


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    weights = np.ones(n_rows) if sample_weight is None else np.array(sample_weight, np.float64)
    if weights.shape != (n_rows,):
        raise EvomedError(f"sample_weight must have one number for each of the {n_rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise EvomedError("sample_weight must be finite and not negative")
    if not weights.any():
        raise EvomedError("every sample weight is zero")
    return weights


def number_groups(groups: Any, n_rows: int) -> Array:
    if groups is None:
        return np.arange(n_rows)
    if np.shape(groups) != (n_rows,):
        raise EvomedError(f"groups must have one entry for each of the {n_rows} rows")
    numbers, _ = pd.factorize(np.asarray(groups))
    if (numbers < 0).any():
        raise EvomedError(f"the group is blank in data row {(numbers < 0).argmax() + 1}")
    return np.asarray(numbers)
