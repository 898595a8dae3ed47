"""A fitted ensemble, as it predicts and as it is stored."""

from typing import Any, NoReturn

import numpy as np
from msgspec import Struct

from evomed import Array, EvomedError
from evomed_learn.limits import MAX_CLASSES
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_plugins.expressions import inputs_of
from evomed_plugins.representations.networks import Network

# A formula can leave the range of probabilities, but that makes no class impossible.
MIN_PROBABILITY = 1e-3


class ExternalEstimator:
    """A fitted scikit-learn classifier as a member. One without probabilities casts a vote."""

    def __init__(self, classifier: Any, n_inputs: int) -> None:
        self.classifier, self.inputs = classifier, range(n_inputs)

    def probabilities(self, X: Array) -> Array:
        if hasattr(self.classifier, "predict_proba"):
            return np.asarray(self.classifier.predict_proba(X), np.float64)
        return np.asarray(self.classifier.predict(X)[:, None] == self.classifier.classes_, float)

    def to_json(self) -> NoReturn:
        raise EvomedError(
            f"the ensemble uses the scikit-learn member {type(self.classifier).__name__}, and a "
            "model file holds no code; fit without it, or store the estimator with pickle"
        )

    @classmethod
    def from_json(cls, value: Any) -> NoReturn:
        raise ValueError("a model file cannot hold a scikit-learn member")


class Member(Struct, frozen=True, omit_defaults=True):
    """Exactly one of the three models. N0 is the pool's best network, F0 its best formula."""

    name: str
    network: Network | None = None
    formula: FormulaModel | None = None
    external: ExternalEstimator | None = None

    def __post_init__(self) -> None:
        if [self.network, self.formula, self.external].count(None) != 2:
            raise ValueError("a member must be one model")

    @property
    def model(self) -> Any:
        return self.network or self.formula or self.external


class EnsembleModel(Struct, frozen=True):
    """Members whose probabilities are combined by a formula, or else averaged with `weights`.

    The formula's inputs are the members' probabilities of one class, and it gives that class's.
    Of two classes it serves the one numbered `positive`; of more, each in turn.
    """

    members: tuple[Member, ...]
    n_classes: int
    positive: int = 1
    formula: Formula | None = None
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.formula is None:
            fits = len(self.weights) == len(self.members) > 0 and min(self.weights) > 0
        else:
            fits = inputs_of(self.formula.expression) == list(range(len(self.members)))
        if not fits or self.positive not in (0, 1) or not 2 <= self.n_classes <= MAX_CLASSES:
            raise ValueError("the way of combining does not match the members")

    @property
    def inputs(self) -> list[int]:
        return sorted({index for member in self.members for index in member.model.inputs})

    def probabilities(self, X: Array) -> Array:
        predictions = (member.model.probabilities(X) for member in self.members)
        if self.formula is None:
            total = sum(w * each for w, each in zip(self.weights, predictions, strict=True))
        else:
            served = classes_served(self.n_classes, self.positive)
            inputs = np.empty((len(served), len(X), len(self.members)), order="F")
            for number, each in enumerate(predictions):
                inputs[:, :, number] = each[:, served].T
            formula = FormulaModel((self.formula,))
            total = np.column_stack([formula.estimate(each) for each in inputs])
            total = np.clip(total, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
            if self.n_classes == 2:
                total = np.insert(total, 1 - self.positive, 1 - total[:, 0], axis=1)
        return np.asarray(total / np.sum(total, axis=1, keepdims=True))

    def decide(self, X: Array) -> Array:
        return np.asarray(self.probabilities(X).argmax(axis=1))


def classes_served(n_classes: int, positive: int) -> list[int]:
    """The classes whose probabilities a combining formula gives."""
    return [positive] if n_classes == 2 else list(range(n_classes))
