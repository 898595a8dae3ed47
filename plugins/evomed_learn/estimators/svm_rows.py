"""Rows for an SVM: their standardisation, their folds, and subsamples that keep both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evomed.batch import Array
from evomed_learn.svm_model import Kernel, KernelFormula
from evomed_learn.tables.sampling import pick_rows
from evomed_learn.tables.training import Training
from evomed_plugins.expressions.expression import Expression


@dataclass(frozen=True, eq=False)
class SVMRows:
    """Training rows and each one's fold. `means` and `scales` are those of the whole table."""

    training: Training
    folds: Array
    means: Array
    scales: Array

    @classmethod
    def of(cls, training: Training, folds: Array) -> Self:
        # In units of the largest value, so that squares neither overflow nor vanish.
        units = np.maximum(training.X.max(axis=0), -training.X.min(axis=0))
        units[units == 0] = 1
        in_units = training.X / units
        means, scales = units * in_units.mean(axis=0), units * in_units.std(axis=0)
        scales[scales == 0] = 1
        # Weights multiply C, so on another scale they would mean another SVM.
        weights = training.weights / training.weights.mean()
        return cls(replace(training, weights=weights), folds, means, scales)

    def __len__(self) -> int:
        return len(self.folds)

    @cached_property
    def standardised(self) -> Array:
        return np.asarray((self.training.X - self.means) / self.scales)

    def kernel(self, expression: Expression, inputs: Array | None = None) -> Kernel:
        """A formula as a kernel of raw rows, which reads these features; by default all."""
        used = np.arange(len(self.means)) if inputs is None else inputs
        parts = (tuple(each.tolist()) for each in (used, self.means[used], self.scales[used]))
        return Kernel(KernelFormula(expression), *parts)  # type: ignore[arg-type]

    def take(self, rows: Array) -> Self:
        return replace(self, training=self.training.take(rows), folds=self.folds[rows])

    def subsample(self, size: int, rng: np.random.Generator) -> Self:
        """About `size` rows, with weights that give each class its share back."""
        if len(self) <= size:
            return self
        rows = pick_rows(self.training.y, self.folds, size, rng)
        return replace(self, training=self.training.standing_for_all(rows), folds=self.folds[rows])
