"""Squared errors. The machine sums these as it goes, and drops a hopeless child early."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.fitness.formula import FormulaFitness
from evomed_plugins.fitness.machine.instructions import clipped_loss
from evomed_plugins.representations.formulas.conversion import meanings
from evomed_plugins.representations.formulas.expression import Input
from evomed_plugins.representations.trees.plugin import Trees


@dataclass(frozen=True, eq=False)
class MeanSquaredError(FormulaFitness):
    """The mean squared error of a formula."""

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        return np.asarray(np.average(clipped_loss(np, outputs, y, *self.bounds), 1, weights))

    @hookimpl
    def evomed_evaluate(self, genes: Array, limit: Array | None, algorithm: Algorithm) -> Array:
        return self.rows.losses(
            algorithm.representation, genes, *self.bounds, limit, algorithm.n_jobs
        )


@dataclass(frozen=True, eq=False)
class ClippedSquaredError(MeanSquaredError):
    """Squared error that grows only linearly beyond the lowest and highest class value.

    Such outputs are classified rightly anyway (Winkler, Affenzeller and Wagner, Eq. 2).
    """

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return self.data[1].min(), self.data[1].max()


@dataclass(frozen=True, eq=False)
class RSquared(MeanSquaredError):
    """The share of the target's variance that a formula explains, maximised."""

    maximise: ClassVar[bool] = True

    @hookimpl
    def evomed_evaluate(self, genes: Array, limit: Array | None, algorithm: Algorithm) -> Array:
        errors = super().evomed_evaluate(genes, None, algorithm)
        return self.adjust(errors, genes, algorithm.representation)

    def adjust(self, costs: Array, genes: Array, trees: Trees) -> Array:
        return costs / self._variance * self._correction(genes, trees) - 1

    def _correction(self, genes: Array, trees: Trees) -> Array:
        return np.ones(len(genes))

    @cached_property
    def _variance(self) -> float:
        _, y, weights = self.data
        if y.min() == y.max():
            raise EvomedError("R² is not defined for a target that is constant")
        return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))


@dataclass(frozen=True, eq=False)
class AdjustedRSquared(RSquared):
    """R², adjusted for the number of distinct inputs that a formula uses, maximised."""

    def _correction(self, genes: Array, trees: Trees) -> Array:
        is_input = np.array([isinstance(meaning, Input) for meaning in meanings(trees)])
        symbols = genes["symbol"].astype(np.int64)
        used = np.sort(np.where(is_input[symbols] & (genes["size"] > 0), symbols, -1), axis=1)
        inputs = np.count_nonzero(np.diff(used, axis=1, prepend=-1), axis=1)
        freedom = self.rows.count - inputs - 1
        return np.where(freedom > 0, (self.rows.count - 1) / np.maximum(freedom, 1), np.inf)
