"""Fitness measures that count a formula's right and wrong classifications."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.engine.compilation import kernel
from evomed_plugins.expressions.expression import Expression, compute, on_line
from evomed_plugins.fitness.formula import FormulaFitness
from evomed_plugins.fitness.thresholds import apply_thresholds, range_thresholds


def _correct(outputs: Array, y: Array, weights: Array) -> Array:
    predicted = apply_thresholds(outputs, range_thresholds(outputs, y, weights))
    return np.asarray(predicted == np.unique(y, return_inverse=True)[1])


@dataclass(frozen=True, eq=False)
class MisclassificationRate(FormulaFitness):
    """The share of rows that a formula gets wrong, with its dynamic range thresholds."""

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        return np.asarray(np.average(~_correct(outputs, y, weights), 1, weights))


@dataclass(frozen=True, eq=False)
class SensitivitySpecificity(FormulaFitness):
    """Sensitivity times specificity (for more classes, all recalls multiplied), maximised."""

    maximise: ClassVar[bool] = True

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        correct = _correct(outputs, y, weights)
        recalls = [np.average(correct, 1, weights * (y == value)) for value in np.unique(y)]
        return -np.asarray(np.prod(recalls, axis=0))


@dataclass(frozen=True, eq=False)
class RocAuc(FormulaFitness):
    """The area under the ROC curve for two classes, of which the higher is positive; maximised."""

    maximise: ClassVar[bool] = True

    def cost(self, outputs: Array, y: Array, weights: Array) -> Array:
        if (count := len(np.unique(y))) != 2:
            raise EvomedError(f"RocAuc needs two classes, not {count}")
        positive, negative = weights * (y == y.max()), weights * (y == y.min())
        areas = np.empty(len(outputs))
        shares = positive / positive.sum(), negative / negative.sum()
        _areas(np.ascontiguousarray(outputs, np.float64), outputs.argsort(axis=1), *shares, areas)
        return -areas

    def finish(self, expression: Expression) -> Expression:
        """The area ignores scale, so move the classes' median outputs onto the class values."""
        X, y, _ = self.data
        outputs, values = compute(expression, X), np.unique(y)
        low, high = (float(np.median(outputs[y == value])) for value in values)
        spread = high - low if high > low else np.ptp(outputs) or 1.0
        slope = float(np.ptp(values) / spread)
        return on_line(expression, slope, float(values[0] - slope * low))


@kernel
def _areas(outputs: Array, order: Array, positive: Array, negative: Array, areas: Array) -> None:
    for formula in range(len(outputs)):
        area = below = tied_positive = tied_negative = 0.0
        for rank in range(order.shape[1]):
            row = order[formula, rank]
            tied_positive += positive[row]
            tied_negative += negative[row]
            last = rank + 1 == order.shape[1]
            if last or outputs[formula, order[formula, rank + 1]] != outputs[formula, row]:
                area += tied_positive * (below + tied_negative / 2)
                below += tied_negative
                tied_positive = tied_negative = 0.0
        areas[formula] = area
