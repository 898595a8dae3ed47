"""Rows for an SVM: their standardisation, their folds, and subsamples that keep both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evomed import Array
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.sampling import pick_rows
from evomed_learn.models.svm import Kernel, KernelFormula
from evomed_plugins.expressions import Expression
from evomed_plugins.scaling import moments


@dataclass(frozen=True, eq=False)
class SVMRows:
    """Dataset rows and each one's fold. `means` and `scales` are those of the whole table."""

    dataset: Dataset
    folds: Array
    means: Array
    scales: Array

    @classmethod
    def of(cls, dataset: Dataset, folds: Array) -> Self:
        means, scales = moments(dataset.X)
        scales[scales == 0] = 1
        # Weights multiply C, so on another scale they would mean another SVM.
        weights = dataset.weights / dataset.weights.mean()
        return cls(replace(dataset, weights=weights), folds, means, scales)

    def __len__(self) -> int:
        return len(self.folds)

    @cached_property
    def standardised(self) -> Array:
        return np.asarray((self.dataset.X - self.means) / self.scales)

    def kernel(self, expression: Expression, inputs: Array | None = None) -> Kernel:
        """A formula as a kernel of raw rows, which reads these features; by default all."""
        used = np.arange(len(self.means)) if inputs is None else inputs
        parts = (tuple(each.tolist()) for each in (used, self.means[used], self.scales[used]))
        return Kernel(KernelFormula(expression), *parts)  # type: ignore[arg-type]

    def take(self, rows: Array) -> Self:
        return replace(self, dataset=self.dataset.take(rows), folds=self.folds[rows])

    def subsample(self, size: int, rng: np.random.Generator) -> Self:
        """About `size` rows, with weights that give each class its share back."""
        if len(self) <= size:
            return self
        rows = pick_rows(self.dataset.y, self.folds, size, rng)
        return replace(self, dataset=self.dataset.standing_for_all(rows), folds=self.folds[rows])
