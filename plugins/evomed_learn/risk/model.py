"""A fitted risk formula, with the shorter and longer ones that it was chosen from."""

from msgspec import Struct

from evomed_learn.calibration import Calibration
from evomed_learn.formula_model import Formula, FormulaModel
from evomed_learn.risk.sums import take_apart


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


class Candidate(Struct, frozen=True):
    """One model of the front."""

    formulas: tuple[Formula, ...]
    thresholds: tuple[float, ...]
    validation: Validation | None

    @property
    def n_terms(self) -> int:
        return sum(len(take_apart(formula.expression)[1]) for formula in self.formulas)


class RiskModel(FormulaModel, frozen=True):
    """Formulas that are sums of terms, and give the log-odds or the inputs of a softmax."""

    validation: Validation | None = None
    front: tuple[Candidate, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        n_classes = len(self.order or self.formulas)
        for each in self.chosen, *self.front:
            found = each.validation
            rates = (found.sensitivity, found.specificity) if found else ()
            if (
                len(each.formulas) != len(self.formulas)
                or len(each.thresholds) != len(self.thresholds)
                or any(len(by_class) != n_classes for by_class in rates)
            ):
                raise ValueError("a model of the front does not match the classes")

    @classmethod
    def of(
        cls, chosen: Candidate, front: tuple[Candidate, ...], order: tuple[int, ...]
    ) -> "RiskModel":
        """`order` is the negative and the positive class, or empty for more classes."""
        count = len(order or chosen.formulas)
        owners = order[1:] or range(count)
        slopes = tuple(tuple(float(k == owner) for owner in owners) for k in range(count))
        link = Calibration(slopes, (0.0,) * count)
        return cls(chosen.formulas, link, order, chosen.thresholds, chosen.validation, front)

    @property
    def chosen(self) -> Candidate:
        return Candidate(self.formulas, self.thresholds, self.validation)
