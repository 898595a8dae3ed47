"""Counting patients, so that nothing is learned from, or written about, just a few of them."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evomed import Array

# No text that fewer patients share goes into a model, an export or a report.
MIN_PATIENTS = 5
# Fewer groups may well be hospitals, and a longer table with weights is no frequency table.
FEW_GROUPS, MAX_COMBINATIONS = 20, 50


def are_counts(weights: Array, classes: Array | None = None) -> bool:
    """Whether weights say how many patients each row stands for; else only their ratios matter.

    Whole numbers do, unless they are the same throughout each class, as class weights are.
    """
    classes = np.zeros(len(weights), int) if classes is None else classes
    of_class = np.zeros(classes.max(initial=0) + 1)
    of_class[classes] = weights
    return not (weights % 1).any() and bool((weights != of_class[classes]).any())


def groups_needed(n_groups: int) -> int:
    """Over how many groups the rows of `MIN_PATIENTS` must spread: of a few groups, half."""
    return min(max(2, (n_groups + 1) // 2), MIN_PATIENTS)


class Patients(NamedTuple):
    """Whom a table's rows stand for.

    Attributes
    ----------
    groups : each row's patient or hospital as a number; None if no patient has two rows
    counts : how many rows each row counts as in an average; None if all count once
    frequencies : those of a frequency table. Any other row may be one patient's, as in a survey.
    """

    groups: Array | None = None
    counts: Array | None = None
    frequencies: Array | None = None
    n_groups: int = 0

    @classmethod
    def of(cls, groups: Any = None, counts: Array | None = None) -> Self:
        frequencies = counts if counts is not None and len(counts) <= MAX_COMBINATIONS else None
        if groups is None:
            return cls(None, counts, frequencies)
        numbers, distinct = pd.factorize(np.asarray(groups))
        return cls(numbers, counts, None, len(distinct))

    def take(self, rows: Array) -> Self:
        groups, counts, frequencies = (None if each is None else each[rows] for each in self[:3])
        return type(self)(groups, counts, frequencies, self.n_groups)

    def by_level(self, levels: Array, n_levels: int) -> Array:
        """How many patients have each level, given the rows' levels as numbers from 0."""
        rows = np.bincount(levels, self.frequencies, n_levels)
        if self.groups is None:
            return rows
        groups = np.bincount(pd.unique(self.groups * n_levels + levels) % n_levels, None, n_levels)
        if self.n_groups >= FEW_GROUPS:
            return groups
        is_spread = groups >= groups_needed(self.n_groups)
        return np.where(is_spread, rows, np.minimum(rows, MIN_PATIENTS - 1))

    def highest(self, values: Array) -> tuple[Array, float]:
        """The highest values of `MIN_PATIENTS` patients, descending, and the number of patients."""
        if self.groups is not None and self.n_groups >= FEW_GROUPS:
            own = np.full(self.n_groups, -np.inf)
            np.maximum.at(own, self.groups, values)
            values = own[own > -np.inf]
        total = float(len(values))
        if self.frequencies is not None:
            total = self.frequencies.sum()
            values = np.repeat(values, np.minimum(self.frequencies, MIN_PATIENTS).astype(int))
        first = max(0, len(values) - MIN_PATIENTS)
        return np.sort(np.partition(values, first)[first:])[::-1], total

    def median(self, values: Array) -> float:
        if self.counts is None:
            return float(np.median(values))
        order = values.argsort()
        below = self.counts[order].cumsum()
        middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
        return float(values[order[middle]].mean())
