"""A score as an intercept plus coefficients times terms."""

from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct

from evomed_learn.models.calibration import Calibration
from evomed_learn.models.formula import Formula, Formulas
from evomed_learn.models.links import CutPoints, Link
from evomed_plugins.expressions import (
    BUILT_IN,
    Apply,
    Constant,
    Expression,
    Input,
    add_up,
    and_,
    if_,
    inputs_of,
    mul,
    scaled,
)

ZERO, ONE = Constant(0.0), Constant(1.0)


class Validation(Struct, frozen=True):
    """What the formulas that were made in the same way did on rows that they had not seen.

    Attributes
    ----------
    loss : the mean log-loss; the squared error of a number; or the log partial likelihood, negated
    sensitivity, specificity : for each class against the rest
    metrics : by name, those of an outcome without classes
    patients : of each class; none in a file of version 1
    aim : the sensitivity or specificity that these rows set the threshold for, and so cannot test
    """

    rows: int
    loss: float
    sensitivity: tuple[float, ...] = ()
    specificity: tuple[float, ...] = ()
    patients: tuple[int, ...] = ()
    aim: dict[str, float] = {}
    metrics: dict[str, float] = {}


class Average(Struct, frozen=True):
    """Where the feature `missing` is 1, the part of a term that reads `input` has this value."""

    input: int
    missing: int
    value: float


def one_input_parts(term: Expression) -> dict[int, Expression]:
    """The largest parts of a term that read a single input, by that input."""
    found: dict[int, Expression] = {}
    _with_parts(term, found.setdefault)
    return found


def with_averages(term: Expression, averages: Iterable[Average]) -> Expression:
    """The term for rows that may have missing values."""
    by_input = {each.input: each for each in averages}

    def change(index: int, part: Expression) -> Expression:
        if (average := by_input.get(index)) is None:
            return part
        is_missing = Apply(BUILT_IN["gt"], (Input(average.missing), Constant(0.5)))
        return Apply(if_, (is_missing, Constant(average.value), part))

    return _with_parts(term, change) if by_input else term


def _with_parts(node: Expression, change: Callable[[int, Expression], Expression]) -> Expression:
    if len(inputs := inputs_of(node)) == 1:
        return change(inputs[0], node)
    match node:
        # A condition has no average, but a factor of 0 or 1 has.
        case Apply(function, (Apply(test, sides), then, Constant(0.0))) if function is if_:
            if test is and_:
                inner = Apply(if_, (sides[1], then, ZERO))
                return _with_parts(Apply(if_, (sides[0], inner, ZERO)), change)
            if then != ONE:
                factor = Apply(if_, (node.arguments[0], ONE, ZERO))
                return _with_parts(Apply(mul, (factor, then)), change)
    if isinstance(node, Apply):
        return Apply(node.function, tuple(_with_parts(each, change) for each in node.arguments))
    return node


class Term(Struct, frozen=True):
    """`formula` is for a patient who has all its columns. `shape` names its form."""

    coefficient: float
    formula: Formula
    shape: str = ""
    averages: tuple[Average, ...] = ()

    def __post_init__(self) -> None:
        if {each.input for each in self.averages} - {*inputs_of(self.formula.expression)}:
            raise ValueError("a term has an average for what it does not read")

    @property
    def expression(self) -> Expression:
        """Without the coefficient."""
        return with_averages(self.formula.expression, self.averages)

    @property
    def unsigned(self) -> Expression:
        """The term as it is printed after its sign."""
        return scaled(self.formula.expression, abs(self.coefficient))


class Sum(Struct, frozen=True):
    intercept: float
    terms: tuple[Term, ...] = ()

    @property
    def expression(self) -> Expression:
        terms = ((term.coefficient, term.expression) for term in self.terms)
        return add_up([(1, Constant(self.intercept)), *terms])

    @property
    def printed(self) -> Expression:
        terms = ((term.coefficient, term.formula.expression) for term in self.terms)
        return add_up([(1, Constant(self.intercept)), *terms])


class AdditiveModel(Struct, Formulas, frozen=True, dict=True):
    """A sum for the positive class's log-odds, one a class under a softmax, or one with a `link`.

    Attributes
    ----------
    order : the negative and the positive class; empty for other outcomes
    front : the shorter models that backward elimination gives, and itself
    often_missing : the share of missing training values, in the columns where that is large
    """

    sums: tuple[Sum, ...]
    order: tuple[int, ...] = ()
    thresholds: tuple[float, ...] = ()
    validation: Validation | None = None
    front: "tuple[AdditiveModel, ...]" = ()
    often_missing: dict[str, float] = {}
    link: Link | None = None

    def __post_init__(self) -> None:
        self.check_thresholds()
        found, n_classes = self.validation, len(self.order or self.sums)
        if self.link:
            n_classes = len(self.link.order) if isinstance(self.link, CutPoints) else 0
            if self.order or len(self.sums) != 1:
                raise ValueError("a link takes one sum, and no threshold")
        if found and {len(found.sensitivity), len(found.specificity)} != {n_classes}:
            raise ValueError("the out-of-fold results do not match the classes")
        if len({(len(m.sums), m.order, type(m.link)) for m in (self, *self.front)}) > 1:
            raise ValueError("a model of the front does not match the classes")

    @property
    def n_terms(self) -> int:
        return sum(len(each.terms) for each in self.sums)

    @cached_property
    def expressions(self) -> list[Expression]:  # type: ignore[override]
        return [each.expression for each in self.sums]

    @property
    def printed(self) -> list[Expression]:
        return [each.printed for each in self.sums]

    @property
    def averages(self) -> list[tuple[Expression, float]]:
        found: dict[Expression, float] = {}
        for term in (term for each in self.sums for term in each.terms):
            parts = one_input_parts(term.formula.expression)
            found |= {parts[each.input]: each.value for each in term.averages}
        return list(found.items())

    @property
    def calibration(self) -> Calibration | None:  # type: ignore[override]
        """The scores are calibrated as they are."""
        if self.link:
            return None
        count = len(self.order or self.sums)
        owners = self.order[1:] or range(count)
        slopes = tuple(tuple(float(k == owner) for owner in owners) for k in range(count))
        return Calibration(slopes, (0.0,) * count)
