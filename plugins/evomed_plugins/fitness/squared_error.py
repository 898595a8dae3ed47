"""Squared errors. The machine sums these as it goes, and drops a hopeless child early."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from deap import gp

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.engine.instructions import clipped_loss
from evomed_plugins.engine.least_squares import CLIPPED, SCALED
from evomed_plugins.expressions.expression import (
    Expression,
    Input,
    compute,
    on_line,
)
from evomed_plugins.expressions.functions import add, mul
from evomed_plugins.fitness.formula import FormulaFitness
from evomed_plugins.fitness.least_squares import LeastSquares
from evomed_plugins.fitness.rows import Rows
from evomed_plugins.representations.formulas.conversion import meanings, to_expression
from evomed_plugins.representations.trees.plugin import Trees

# Below this, squares underflow in float32, and a formula counts as constant.
MIN_VARIANCE = 1e-24


@dataclass(frozen=True, eq=False)
class MeanSquaredError(FormulaFitness):
    """The mean squared error of a formula."""

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(*self.data, CLIPPED, self.bounds)

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        return np.asarray(np.average(clipped_loss(np, outputs, y, *self.bounds), 1, weights))

    def case_errors(self, outputs: Array, y: Array, weights: Array) -> Array:
        return np.asarray(np.sqrt(clipped_loss(np, outputs, y, *self.bounds)))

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
class ScaledSquaredError(FormulaFitness):
    """The mean squared error of the best straight line through a formula's outputs.

    The search then needs to find only the shape; `result.best` and `finish` add the line. In
    float32, errors below about a millionth of the target's variance cannot be told apart.
    """

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        slopes, intercepts = _best_lines(outputs, y, weights)
        return np.asarray(np.average((slopes * outputs + intercepts - y) ** 2, 1, weights))

    @hookimpl
    def evomed_evaluate(self, genes: Array, limit: Array | None, algorithm: Algorithm) -> Array:
        variance, covariance = self.rows.moments(algorithm.representation, genes, algorithm.n_jobs)
        with np.errstate(all="ignore"):
            explained = np.where(variance > MIN_VARIANCE, covariance**2 / variance, 0)
        return np.where(np.isfinite(variance), np.maximum(self._total - explained, 0), np.inf)

    def finish(self, expression: Expression) -> Expression:
        return on_line(expression, *self._line(expression))

    def case_errors(self, outputs: Array, y: Array, weights: Array) -> Array:
        slopes, intercepts = _best_lines(outputs, y, weights)
        return np.asarray(np.abs(slopes * outputs + intercepts - y))

    def decode_fitted(self, trees: Trees, genes: Array) -> gp.PrimitiveTree:
        """The tree with its line, which is what has the fitness. It may exceed the caps."""
        slope, intercept = (
            gp.Terminal(each, False, float) for each in self._line(to_expression(trees, genes))
        )
        known = dict(zip(meanings(trees), trees.symbols, strict=True))
        plus, times = (
            known.get(function) or _infix(sign) for function, sign in [(add, "+"), (mul, "*")]
        )
        return gp.PrimitiveTree([plus, times, slope, *trees.decode(genes), intercept])

    def _line(self, expression: Expression) -> list[float]:
        X, y, weights = self.data
        return [each.item() for each in _best_lines(compute(expression, X)[None], y, weights)]

    @cached_property
    def rows(self) -> Rows:
        _, y, weights = self.data
        return Rows(self.laid_out, y - np.average(y, weights=weights), weights)

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(*self.data, SCALED)

    @cached_property
    def _total(self) -> float:
        return _variance(*self.data[1:])


def _infix(sign: str) -> gp.Primitive:
    """An operation that `gp.compile` knows, though the primitive set lacks it."""
    primitive = gp.Primitive(sign, [float, float], float)
    primitive.seq = f"({{0}} {sign} {{1}})"
    return primitive


def _variance(y: Array, weights: Array) -> float:
    return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))


def _best_lines(outputs: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    def mean(values: Array) -> Array:
        return np.asarray(np.average(values, -1, weights, keepdims=True))

    centred = outputs - mean(outputs)
    variance = mean(centred**2)
    varies = (variance > MIN_VARIANCE) & (np.ptp(outputs, axis=1, keepdims=True) > 0)
    slopes = varies * mean(centred * (y - mean(y))) / np.maximum(variance, MIN_VARIANCE)
    return slopes, mean(y) - slopes * mean(outputs)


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
        return _variance(y, weights)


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
