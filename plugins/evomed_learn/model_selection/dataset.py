"""The rows that a method learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.outcomes.base import Derivatives, Outcome


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of features with no missing value and no weight of zero.

    Attributes
    ----------
    y : the target as `Outcome.learn` gives it, such as class numbers
    groups : each row's patient as a number; without groups, every row is its own
    """

    X: Array
    y: Array
    weights: Array
    groups: Array
    outcome: Outcome

    def take(self, rows: Array) -> "Dataset":
        picked = {name: getattr(self, name)[rows] for name in ("X", "y", "weights", "groups")}
        return replace(self, **picked)

    @property
    def n_classes(self) -> int:
        return len(self.outcome.classes)

    @property
    def strata(self) -> Array:
        return self.outcome.strata(self.y)

    @cached_property
    def targets(self) -> Array:
        return self.outcome.targets(self.y)

    @cached_property
    def null_derivatives(self) -> Derivatives:
        """Those of the model without terms."""
        scores = np.tile(self.outcome.intercepts(self.targets, self.weights), (len(self.y), 1))
        return self.outcome.derivatives(scores, self.targets, self.weights)

    def standing_for_all(self, rows: Array) -> "Dataset":
        """These rows, with weights that give each stratum its share of all rows back."""
        part = self.take(rows)
        shares = np.bincount(self.strata, self.weights) / np.bincount(part.strata, part.weights)
        return replace(part, weights=part.weights * (shares * len(rows) / len(self.y))[part.strata])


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
        raise EvomedError(f"the group is missing in data row {(numbers < 0).argmax() + 1}")
    return np.asarray(numbers)
