"""A score as an intercept plus coefficients times terms."""

from functools import cached_property

from msgspec import Struct

from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formula, Formulas
from evomed_plugins.expressions import Constant, Expression, add_up, scaled


class Validation(Struct, frozen=True):
    """What the formulas that were made in the same way did on rows that they had not seen.

    Attributes
    ----------
    loss : the mean log-loss
    sensitivity, specificity : for each class against the rest
    """

    rows: int
    loss: float
    sensitivity: tuple[float, ...]
    specificity: tuple[float, ...]


class Term(Struct, frozen=True):
    coefficient: float
    formula: Formula

    @property
    def unsigned(self) -> Expression:
        """The term as it is printed after its sign."""
        return scaled(self.formula.expression, abs(self.coefficient))


class Sum(Struct, frozen=True):
    intercept: float
    terms: tuple[Term, ...] = ()

    @property
    def expression(self) -> Expression:
        terms = ((term.coefficient, term.formula.expression) for term in self.terms)
        return add_up([(1, Constant(self.intercept)), *terms])


class AdditiveModel(Struct, Formulas, frozen=True, dict=True):
    """A sum for the log-odds of the positive class, or one for each class under a softmax.

    Attributes
    ----------
    order : the negative and the positive class; empty for more classes
    front : the shorter and longer models that this one was chosen from, and itself
    """

    sums: tuple[Sum, ...]
    order: tuple[int, ...] = ()
    thresholds: tuple[float, ...] = ()
    validation: Validation | None = None
    front: "tuple[AdditiveModel, ...]" = ()

    def __post_init__(self) -> None:
        self.check_thresholds()
        found, n_classes = self.validation, len(self.order or self.sums)
        if found and {len(found.sensitivity), len(found.specificity)} != {n_classes}:
            raise ValueError("the out-of-fold results do not match the classes")
        if any((len(m.sums), m.order) != (len(self.sums), self.order) for m in self.front):
            raise ValueError("a model of the front does not match the classes")

    @property
    def n_terms(self) -> int:
        return sum(len(each.terms) for each in self.sums)

    @cached_property
    def expressions(self) -> list[Expression]:  # type: ignore[override]
        return [each.expression for each in self.sums]

    @property
    def calibration(self) -> Calibration:  # type: ignore[override]
        """The scores are calibrated as they are."""
        count = len(self.order or self.sums)
        owners = self.order[1:] or range(count)
        slopes = tuple(tuple(float(k == owner) for owner in owners) for k in range(count))
        return Calibration(slopes, (0.0,) * count)
