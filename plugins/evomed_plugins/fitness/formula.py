"""The base of fitness functions that judge a formula by its outputs on rows of data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.fitness.machine.rows import Rows
from evomed_plugins.representations.formulas.conversion import to_expression
from evomed_plugins.representations.formulas.expression import Expression, compute
from evomed_plugins.representations.trees.plugin import Trees
from evomed_plugins.threads import in_threads

OUTPUTS_AT_ONCE = 1 << 18
SECONDS_PER_OUTPUT = 2e-9


@dataclass(frozen=True, eq=False)
class FormulaFitness(ABC):
    """A subclass supplies `cost`. An estimator supplies the data, so leave that out there.

    Parameters
    ----------
    X : array of shape (rows, inputs)
    y : array of shape (rows,)
        The target or, for classes, each row's class value.
    sample_weight : array of shape (rows,), optional
        A weight of 2 counts as the row twice.
    """

    X: ArrayLike | None = field(default=None, repr=False)
    y: ArrayLike | None = field(default=None, repr=False)
    sample_weight: ArrayLike | None = field(default=None, repr=False)
    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    @abstractmethod
    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        """Each formula's cost, from finite `outputs` of shape (formulas, rows)."""

    def on(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """The same fitness on other rows."""
        return replace(self, X=X, y=y, sample_weight=sample_weight)

    @hookimpl
    def evomed_evaluate(self, genes: Array, limit: Array | None, algorithm: Algorithm) -> Array:
        costs, rows = np.empty(len(genes)), self.rows
        step = max(1, OUTPUTS_AT_ONCE // rows.count)

        def work(share: slice) -> None:
            for start in range(share.start, share.stop, step):
                some = slice(start, min(start + step, share.stop))
                costs[some] = self._judge(
                    rows.outputs(algorithm.representation, genes[some]),
                    genes[some],
                    algorithm.representation,
                )

        in_threads(work, len(genes), algorithm.n_jobs, rows.count * SECONDS_PER_OUTPUT)
        return costs

    def exact_cost(self, trees: Trees, genes: Array) -> float:
        """One tree's cost in float64, with the true functions."""
        outputs = compute(to_expression(trees, genes), self.data[0])
        return float(self._judge(outputs[None], genes[None], trees)[0])

    def adjust(self, costs: Array, genes: Array, trees: Trees) -> Array:
        """For a cost that depends on the trees as well as on their outputs."""
        return costs

    def finish(self, expression: Expression) -> Expression:
        """The formula to use, for a fitness that judges more than the tree itself."""
        return expression

    def _judge(self, outputs: Array, genes: Array, trees: Trees) -> Array:
        finite = np.isfinite(outputs).all(axis=1)
        outputs[~finite] = 0
        with np.errstate(over="ignore"):
            costs = self.adjust(self.cost(outputs, *self.data[1:]), genes, trees)
        return np.where(finite, costs, np.inf)

    @cached_property
    def data(self) -> tuple[Array, Array, Array]:
        """Checked X, y and weights, without the rows that weigh nothing."""
        name = type(self).__name__
        if self.X is None or self.y is None:
            raise EvomedError(f"{name} needs the data X and y")
        try:
            X, y = np.asarray(self.X, np.float64), np.asarray(self.y, np.float64)
            weights = np.asarray(
                np.ones(y.shape) if self.sample_weight is None else self.sample_weight, float
            )
        except ValueError as error:
            raise EvomedError(f"{name} needs numbers: {error}") from error
        if X.ndim != 2 or y.shape != (len(X),) or weights.shape != y.shape:
            raise EvomedError(
                f"{name} needs X of shape (rows, inputs), and y and weights of shape (rows,), "
                f"not {X.shape}, {y.shape} and {weights.shape}"
            )
        largest = np.finfo(np.float32).max
        if not all(
            -largest <= a.min(initial=0) <= a.max(initial=0) <= largest for a in (X, y, weights)
        ):
            raise EvomedError(f"{name} needs finite numbers that fit float32, with no blanks")
        if (weights < 0).any() or not weights.any():
            raise EvomedError(f"{name} needs rows with a weight above zero, and none below")
        kept = slice(None) if weights.all() else weights > 0
        return X[kept], y[kept], weights[kept]

    @cached_property
    def rows(self) -> Rows:
        return Rows(*self.data)

    def __getstate__(self) -> dict[str, Any]:
        """Without the derived copies of the data."""
        return {each.name: getattr(self, each.name) for each in fields(self)}
