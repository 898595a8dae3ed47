"""Kim and Choi's fitness for kernels (their Equation 1)."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from evomed import Algorithm, Batch, EvomedError, hookimpl
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.fitness.svm.base import SVMFitness
from evomed_plugins.fitness.svm.mercer import KernelRows, spread
from evomed_plugins.representations.kernels.expressions import to_kernel

MAX_REMEMBERED = 100_000


@dataclass(frozen=True, eq=False)
class RecallWeightedSVM(SVMFitness):
    """Minimise (SV · R²)^complexity ÷ (accuracy · 100 (α · precision + β · recall)).

    SV is the mean number of support vectors, and R the radius of the rows about their centre
    in the kernel's feature space. The three rates are those of all held-out predictions; without
    `pos_label`, precision and recall are means over the classes. A kernel is first scaled to a
    `spread` of 1, so that it gains nothing by shrinking. It gets an infinite cost if it predicts
    one class only, or if it fails Mercer's test on all rows, which the column `feasible` tells.

    Parameters
    ----------
    alpha, beta : float
        The weights of precision and recall.
    complexity : float
        1 is the paper's equation, and 0 judges by the predictions alone.
    C : float
    max_work : float, optional
        A kernel whose `wide_work` is higher counts as not feasible.
    X, y, sample_weight, folds, pos_label, class_weight, max_iter
        See `SVMFitness`.
    """

    class_weight: Any = "balanced"
    alpha: float = 0.2
    beta: float = 0.8
    complexity: float = 1.0
    C: float = 1.0
    max_work: float | None = None
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("alpha", self.alpha, 0, 1e6)
        check_number("beta", self.beta, 0, 1e6)
        check_number("complexity", self.complexity, 0, 10)
        check_number("C", self.C, 1e-12, 1e12)
        if not self.alpha + self.beta:
            raise EvomedError("alpha and beta cannot both be 0")

    @cached_property
    def rows(self) -> KernelRows:
        return KernelRows(self.features, self.max_work)

    def cache_keys(self, genes: Array, algorithm: Algorithm) -> list[bytes]:
        """For `Cached`: kernels are told apart by their values."""
        kernels = (to_kernel(algorithm.representation, tree) for tree in genes)
        return [self.rows.signature(kernel).to_bytes(8) for kernel in kernels]

    @hookimpl
    def evomed_evaluate(self, genes: Array, algorithm: Algorithm) -> Batch:
        cost, feasible = np.full(len(genes), math.inf), np.zeros(len(genes), dtype=bool)
        for row, tree in enumerate(genes):
            matrix = self.rows.valid_gram(to_kernel(algorithm.representation, tree))
            if matrix is not None:
                cost[row], feasible[row] = self.cost_of(matrix), True
        return Batch(cost=cost, feasible=feasible)

    @cached_property
    def _costs(self) -> dict[bytes, float]:
        """By Gram matrix. Unlike `Cached` it serves all demes, as it can never change a cost."""
        return {}

    def cost_of(self, matrix: Array) -> float:
        """The cost of a Gram matrix that satisfies Mercer's condition. Overwrites the matrix."""
        # An SVM ignores an offset. The solver keeps float32, where equal kernels are equal bytes.
        scale = spread(matrix)
        matrix -= matrix.mean()
        matrix *= 1 / scale
        matrix[:] = rounded = matrix.astype(np.float32)
        key = hashlib.sha256(rounded.data).digest()
        if key not in self._costs:
            if len(self._costs) >= MAX_REMEMBERED:
                self._costs.clear()
            self._costs[key] = self._cross_validate(matrix)
        return self._costs[key]

    def _cross_validate(self, matrix: Array) -> float:
        predicted, supports = np.empty(len(matrix), dtype=int), []
        for held, trained, said in self.solver.cross_validate(matrix, self.C, self.fold_numbers):
            if not trained.converged:
                return math.inf
            predicted[held] = said.classes
            supports.append(len(trained.support))
        merit = self._merit(predicted)
        squared_radius = (matrix.diagonal() - 2 * matrix.mean(axis=1)).max() + matrix.mean()
        size = float(np.mean(supports) * squared_radius)
        return float(size**self.complexity / merit) if merit else math.inf

    def _merit(self, predicted: Array) -> float:
        if (predicted == predicted[0]).all():
            return 0.0
        y, weights, classes = self.solver.y, self.solver.weights, len(self.labels)
        right = np.bincount(y, weights * (predicted == y), classes)
        called = np.bincount(predicted, weights, classes)
        precision = right / np.where(called > 0, called, 1)
        rates = self.alpha * precision + self.beta * right / np.bincount(y, weights)
        rate = rates.mean() if self.positive is None else rates[self.positive]
        return float(right.sum() / weights.sum() * 100 * rate)
