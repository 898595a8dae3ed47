"""A fitted support vector machine, as it predicts and as it is stored."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evomed import Array, EvomedError
from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formula
from evomed_plugins import gram
from evomed_plugins.expressions import BUILT_IN, Apply, Constant, Expression, Input
from evomed_plugins.fitness.svm import Decisions, Machine
from evomed_plugins.representations.kernels import VECTOR_FUNCTIONS

_FUNCTIONS = BUILT_IN | VECTOR_FUNCTIONS


class KernelFormula(Formula):
    """A kernel in a model. In a file its nodes are functions' names, numbers, "x" and "y"."""

    @staticmethod
    def _read_node(written: Any, next_argument: Callable[[], Expression]) -> Expression:
        match written:
            case "x" | "y":
                return Input("xy".index(written))
            case str(name) if function := _FUNCTIONS.get(name):
                return Apply(function, tuple(next_argument() for _ in function.takes))
            case float(value):
                return Constant(value)
        raise ValueError("the kernel is malformed")

    @staticmethod
    def _write_node(node: Expression) -> Any:
        if isinstance(node, Input):
            return "xy"[node.index]
        if isinstance(node, Constant):
            return float(node.value)
        if _FUNCTIONS.get(node.function.name) is not node.function:
            raise EvomedError(
                f"the kernel uses your function {node.function.name!r}, and a model file holds "
                "no code"
            )
        return node.function.name


class Kernel(Struct, frozen=True):
    """factor × formula(x, y), where x and y are rows of (features[inputs] − means) ÷ scales.

    Attributes
    ----------
    whitening : the matrix behind Mahalanobis distances, if the formula has any
    """

    formula: KernelFormula
    inputs: tuple[int, ...]
    means: tuple[float, ...]
    scales: tuple[float, ...]
    factor: float = 1.0
    whitening: tuple[tuple[float, ...], ...] = ()

    def __post_init__(self) -> None:
        lengths = {len(self.means), len(self.scales), *map(len, self.whitening)}
        if lengths != {len(self.inputs)} or len(self.whitening) not in (0, len(self.inputs)):
            raise ValueError("the kernel's scaling does not match its inputs")

    def standardised(self, rows: Array) -> Array:
        """Rows that hold the inputs alone, as x or y."""
        with np.errstate(over="ignore"):
            return np.asarray((rows - np.array(self.means)) / np.array(self.scales))

    def values(self, A: Array, B: Array | None = None, first_row: int = 1) -> Array:
        """The Gram matrix of standardised rows. `first_row` numbers A's rows in a message."""
        whitening = np.array(self.whitening) if self.whitening else None
        matrix = gram(self.formula.expression, A, B, whitening)
        with np.errstate(all="ignore"):
            matrix *= self.factor
            finite = np.isfinite(matrix.sum(axis=1))
        if not finite.all():
            raise EvomedError(
                f"the kernel has no finite value for data row {first_row + finite.argmin()}; "
                "check that row's values and units"
            )
        return matrix


class SVMModel(Struct, frozen=True, dict=True):
    """A kernel and a `Machine`.

    Attributes
    ----------
    support_vectors : in the user's units; training rows if it `holds_rows`, and else centres
    """

    kernel: Kernel
    C: float
    support_vectors: tuple[tuple[float, ...], ...]
    counts: tuple[int, ...]
    coefficients: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]
    calibration: Calibration
    iterations: int
    holds_rows: bool = True

    def __post_init__(self) -> None:
        classes, total = len(self.counts), len(self.support_vectors)
        if not (
            sum(self.counts) == total
            and min(self.counts) >= 0
            and list(map(len, self.coefficients)) == [total] * (classes - 1)
            and len(self.intercepts) == classes * (classes - 1) // 2
            and set(map(len, self.support_vectors)) == {len(self.inputs)}
        ):
            raise ValueError("the support vectors do not match their coefficients")

    @property
    def inputs(self) -> list[int]:
        return list(self.kernel.inputs)

    @cached_property
    def arrays(self) -> tuple[Array, Machine]:
        """The standardised support vectors and the machine. They take longer than scoring a row."""
        support = self.kernel.standardised(np.array(self.support_vectors, order="F"))
        return support, Machine(*map(np.array, (self.counts, self.coefficients, self.intercepts)))

    def decisions(self, X: Array) -> Decisions:
        kernel, (support, machine) = self.kernel, self.arrays
        rows = kernel.standardised(X[:, self.inputs])
        return machine.decisions(lambda s: kernel.values(rows[s], support, s.start + 1), len(X))

    def probabilities(self, X: Array) -> Array:
        return self.calibration.probabilities(self.decisions(X).scores)

    def decide(self, X: Array) -> Array:
        return self.decisions(X).classes

    def cut_at(self, log_odds: float) -> "SVMModel":
        """The same probabilities, with two classes parted where the second has these log-odds."""
        slope, intercept = self.calibration.slopes[1][0], self.calibration.intercepts[1]
        if slope <= 0:
            return self
        calibration = replace(self.calibration, intercepts=(0.0, log_odds))
        shift = (log_odds - intercept) / slope
        return replace(self, intercepts=(self.intercepts[0] + shift,), calibration=calibration)


def as_tuples(matrix: Array) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
