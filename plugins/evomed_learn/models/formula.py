"""A fitted model made of formulas, as it predicts and as it is stored."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct

from evomed import Array, EvomedError
from evomed_learn.models.calibration import Calibration, Cutoff
from evomed_learn.models.links import CutPoints, Link
from evomed_learn.outcomes.base import Namer
from evomed_plugins.expressions import (
    MAX_DEPTH,
    Apply,
    Constant,
    Expression,
    Input,
    checked_apply,
    compute,
    find_function,
    inputs_of,
    nodes_of,
)

# Rows are scored in pieces that stay in the processor's cache.
ROWS_AT_ONCE = 16_384
# A score that no row reaches, and that JSON and SQL can hold.
NEVER = 1e300


class Formula:
    """An expression in a model. In a file it is a list of nodes in prefix order."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.expression == other.expression

    def to_json(self) -> list[Any]:
        return [self._write_node(node) for node in nodes_of(self.expression)]

    @classmethod
    def from_json(cls, nodes: list[Any]) -> Self:
        remaining = iter(nodes)

        def read(depth: int) -> Expression:
            if depth > MAX_DEPTH:
                raise ValueError("a formula is nested too deeply")
            return cls._read_node(next(remaining, None), lambda: read(depth + 1))

        expression = read(0)
        if list(remaining):
            raise ValueError("a formula has nodes to spare")
        return cls(expression)

    @staticmethod
    def _read_node(written: Any, next_argument: Callable[[], Expression]) -> Expression:
        match written:
            case str(name):
                return checked_apply(name, *(next_argument() for _ in find_function(name).takes))
            case bool(value) | float(value):
                return Constant(value)
            case {"input": int(index), "weight": float(weight), "offset": float(offset)}:
                return Input(index, weight, offset)
        raise ValueError("a formula is malformed")

    @staticmethod
    def _write_node(node: Expression) -> Any:
        if isinstance(node, Input):
            return {"input": node.index, "weight": float(node.weight), "offset": float(node.offset)}
        if not isinstance(node, Apply):
            return node.value if isinstance(node.value, bool) else float(node.value)
        try:
            same = find_function(node.function.name).plain is node.function.plain
        except EvomedError:
            same = False
        if not same:
            raise EvomedError(
                f"the model uses your function {node.function.name!r}, and a model file holds no "
                "code; offer the function from a plugin package under that name to save it"
            )
        return node.function.name


class Formulas:
    """One formula, or one for each class, over features in the user's units.

    Attributes
    ----------
    calibration : from scores to unordered classes; None for other outcomes
    link : from the score to an interval, a risk over time or ordered classes
    order, thresholds : for one formula that is cut into classes
        The class numbers from low scores to high, and the scores from which the second and
        later ones hold. Without them, the most probable class is predicted.
    """

    __slots__ = ()
    expressions: list[Expression]
    calibration: Calibration | None
    link: Link | None = None
    order: tuple[int, ...]
    thresholds: tuple[float, ...]

    def check_thresholds(self) -> None:
        if self.order and sorted(self.order) != list(range(len(self.thresholds) + 1)):
            raise ValueError("the thresholds do not match the classes")

    @property
    def printed(self) -> list[Expression]:
        """The formulas as they are shown: for a patient with no missing value."""
        return self.expressions

    @property
    def averages(self) -> list[tuple[Expression, float]]:
        """The parts of `printed` that have a value of their own where their input is missing."""
        return []

    @property
    def inputs(self) -> list[int]:
        return inputs_of(*self.expressions)

    def scores(self, X: Array) -> Array:
        """The formulas' values, of shape (rows, formulas)."""
        scores = np.empty((len(X), len(self.expressions)))
        for start in range(0, len(X), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            scores[rows] = np.column_stack([compute(each, X[rows]) for each in self.expressions])
        if not (finite := np.isfinite(scores).all(axis=1)).all():
            raise EvomedError(
                f"the formula has no finite value for data row {finite.argmin() + 1}; "
                "check that row's values and units"
            )
        return scores

    def outputs(
        self, scores: Sequence[Expression], named: Namer, classes: Sequence[Any]
    ) -> dict[str, Expression]:
        """All numbers that the model gives a row, by the name of their column.

        With `classes`, these are their probabilities in that order, and the predicted label
        follows from `order` and `thresholds`. A `link` has a `summary` of what they mean.
        """
        if self.link:
            return self.link.outputs(scores[0], named, classes)
        if self.calibration is None:
            return {"prediction": scores[0]}
        probabilities = self.calibration.expressions(scores, named)
        return {f"probability_{k}": each for k, each in zip(classes, probabilities, strict=True)}

    def whole_outputs(self, classes: Sequence[Any] = ()) -> dict[str, Expression]:
        """`outputs` without named steps. Their inputs are the scores."""
        scores = list(map(Input, range(len(self.expressions))))
        return self.outputs(scores, lambda _, value: value, classes)

    def output_values(self, X: Array, classes: Sequence[Any] = ()) -> dict[str, Array]:
        scores = self.scores(X)
        return {name: compute(each, scores) for name, each in self.whole_outputs(classes).items()}

    def estimate(self, X: Array) -> Array:
        """The first output of a model without classes."""
        return next(iter(self.output_values(X).values()))

    def probabilities(self, X: Array) -> Array:
        if isinstance(self.link, CutPoints):
            return np.column_stack([*self.output_values(X, range(len(self.link.order))).values()])
        if self.calibration is None:
            raise EvomedError("a regression model has no probabilities")
        return self.calibration.probabilities(self.scores(X))

    def decide(self, X: Array) -> Array:
        if not self.order:
            return np.asarray(self.probabilities(X).argmax(axis=1))
        return np.take(self.order, np.searchsorted(self.thresholds, self.scores(X)[:, 0], "right"))


class FormulaModel(Struct, Formulas, frozen=True):
    """Formulas of any shape."""

    formulas: tuple[Formula, ...]
    calibration: Calibration | None = None
    order: tuple[int, ...] = ()
    thresholds: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self.check_thresholds()

    @property
    def expressions(self) -> list[Expression]:  # type: ignore[override]
        return [formula.expression for formula in self.formulas]

    def cut_at(self, cutoff: Cutoff) -> "FormulaModel":
        """The same single formula, with the score at which its probability reaches the cutoff."""
        line: Any = self.calibration
        order = 1 - cutoff.positive, cutoff.positive
        intercept, slope = np.diff(np.c_[line.intercepts, line.slopes][list(order)], axis=0)[0]
        rise = math.log(cutoff.probability / (1 - cutoff.probability)) - intercept
        score = rise / slope if slope else math.copysign(math.inf, rise)
        # The probability stands still beyond the bounds, so it is reached by all rows or by none.
        low, high = line.bounds or (-NEVER, NEVER)
        score = -NEVER if score <= low else NEVER if score > high else float(f"{score:.6g}")
        return FormulaModel(self.formulas, line, order[:: -1 if slope < 0 else 1], (score,))


class EquationModel(FormulaModel, frozen=True):
    """One formula for a number, with the others of its front.

    Attributes
    ----------
    error : on the rows of the search, as a share of the target's variance
    """

    error: float | None = None
    front: tuple["EquationModel", ...] = ()
