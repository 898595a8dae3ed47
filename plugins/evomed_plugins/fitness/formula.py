"""The base of fitness functions that judge a formula by its outputs on rows of data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.engine.threads import in_threads
from evomed_plugins.expressions.expression import Expression, compute
from evomed_plugins.fitness.data import DataFitness
from evomed_plugins.fitness.rows import Rows
from evomed_plugins.representations.formulas.conversion import to_expression
from evomed_plugins.representations.trees.plugin import Trees

OUTPUTS_AT_ONCE = 1 << 18
SECONDS_PER_OUTPUT = 2e-9


@dataclass(frozen=True, eq=False)
class FormulaFitness(DataFitness, ABC):
    """A subclass supplies `cost`. An estimator supplies the data, so leave that out there."""

    accepts: ClassVar[tuple[str, ...]] = ("tree",)

    @abstractmethod
    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        """Each formula's cost, from finite `outputs` of shape (formulas, rows)."""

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

    def case_errors(self, outputs: Array, y: Array, weights: Array) -> Array:
        """Each formula's error on each row, for `Lexicase`."""
        raise EvomedError(f"{type(self).__name__} has no error for a single row, so no cases")

    def cases(self, trees: Trees, genes: Array) -> Array:
        """`case_errors` for these trees; infinity where there is none."""
        with np.errstate(all="ignore"):
            errors = self.case_errors(self.rows.outputs(trees, genes), *self.data[1:])
        return np.asarray(np.fmin(errors, np.inf))

    def draw_rows(self, count: int, rng: np.random.Generator) -> Array:
        """Random rows, and one more if all would have the same target though others do not."""
        y = self.data[1]
        rows = rng.choice(len(y), count, replace=False)
        if np.ptp(y[rows]) == 0 and len(others := np.flatnonzero(y != y[rows[0]])):
            return np.append(rows, rng.choice(others))
        return rows

    def on_sample(self, rows: Array) -> Self:
        return self.on(*(each[rows] for each in self.data))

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
    def rows(self) -> Rows:
        return Rows(self.laid_out, *self.data[1:])
