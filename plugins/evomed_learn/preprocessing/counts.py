"""Counting patients, so that nothing is learned from, or written about, just a few of them."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evomed import Array

# No text that fewer patients share goes into a model, an export or a report.
MIN_PATIENTS = 5


class Patients(NamedTuple):
    """Whom a table's rows stand for.

    Attributes
    ----------
    groups : each row's patient as a number; None if no patient has two rows
    counts : how many rows each row counts as; None if all count once
    """

    groups: Array | None = None
    counts: Array | None = None

    @classmethod
    def of(cls, groups: Any = None, sample_weight: Any = None) -> Self:
        """Weights are counts if all are whole numbers."""
        numbers = None if groups is None else pd.factorize(np.asarray(groups))[0]
        weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
        are_counts = (weights % 1 == 0).all() and (weights != 1).any()
        return cls(numbers, weights if are_counts else None)

    def take(self, rows: Array) -> Self:
        return type(self)(*(None if each is None else each[rows] for each in self))

    def by_level(self, levels: Array, n_levels: int) -> Array:
        """How many patients have each level, given the rows' levels as numbers from 0."""
        if self.groups is None:
            return np.bincount(levels, self.counts, n_levels)
        return np.bincount(pd.unique(self.groups * n_levels + levels) % n_levels, None, n_levels)

    def highest(self, values: Array) -> tuple[Array, float]:
        """The highest values of `MIN_PATIENTS` patients, descending, and the number of patients."""
        if self.groups is not None:
            own = np.full(self.groups.max() + 1, -np.inf)
            np.maximum.at(own, self.groups, values)
            values = own[own > -np.inf]
        total = float(len(values))
        if self.groups is None and self.counts is not None:
            total = self.counts.sum()
            values = np.repeat(values, np.minimum(self.counts, MIN_PATIENTS).astype(int))
        first = max(0, len(values) - MIN_PATIENTS)
        return np.sort(np.partition(values, first)[first:])[::-1], total

    def median(self, values: Array) -> float:
        if self.counts is None:
            return float(np.median(values))
        order = values.argsort()
        below = self.counts[order].cumsum()
        middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
        return float(values[order[middle]].mean())
