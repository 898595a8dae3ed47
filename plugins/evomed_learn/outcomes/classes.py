"""Two classes or more, under log-loss."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.limits import MAX_CLASSES
from evomed_learn.outcomes.base import GeneralisedLinear, Namer, Outcome
from evomed_learn.outcomes.labels import check_spellings
from evomed_plugins.expressions import (
    Apply,
    Constant,
    Expression,
    add,
    add_up,
    div,
    exp,
    max_,
    neg,
    sub,
)
from evomed_plugins.losses import indicators, log_loss, softmax


class Classes(GeneralisedLinear):
    """The target's values are class numbers."""

    @staticmethod
    def of(labels: Array | int) -> "Classes":
        """For these labels, or for so many."""
        classes = labels if isinstance(labels, np.ndarray) else np.arange(labels)
        if len(classes) < 2:
            raise EvomedError(f"there is only one class, {classes.tolist()[0]!r}")
        return Binary(classes) if len(classes) == 2 else Multiclass(classes)

    @classmethod
    def learn(cls, y: Array) -> tuple[Outcome, Array]:
        classes, numbers = number_labels(y)
        return cls.of(classes), numbers

    def strata(self, y: Array) -> Array:
        return y

    def targets(self, y: Array) -> Array:
        return indicators(y, len(self.classes))

    def loss(self, scores: Array, targets: Array) -> Array:
        return log_loss(scores, targets)

    def mean(self, scores: Array) -> Array:
        return softmax(scores)


class Binary(Classes):
    """The score is the log-odds of the second class."""

    def intercepts(self, targets: Array, weights: Array) -> Array:
        cases = weights @ targets + 0.5
        return np.asarray(np.log(cases / (weights.sum() + 1 - cases)))

    def link(self, scores: Sequence[Expression], named: Namer) -> list[Expression]:
        one, against = Constant(1.0), Apply(exp, (Apply(neg, tuple(scores)),))
        risk = named("risk", Apply(div, (one, Apply(add, (one, against)))))
        return [Apply(sub, (one, risk)), risk]

    def hessian(self, means: Array) -> tuple[Array, None]:
        return means * (1 - means), None


class Multiclass(Classes):
    """Each class has a score, under one softmax."""

    @property
    def n_scores(self) -> int:
        return len(self.classes)

    def intercepts(self, targets: Array, weights: Array) -> Array:
        counts = weights @ targets + 0.5
        return np.asarray(np.log(counts / counts.mean()))

    def link(self, scores: Sequence[Expression], named: Namer) -> list[Expression]:
        top = named("top", _largest(scores))
        odds = [named("odds", Apply(exp, (Apply(sub, (score, top)),))) for score in scores]
        total = named("total", add_up((1, each) for each in odds))
        return [Apply(div, (each, total)) for each in odds]

    def hessian(self, means: Array) -> tuple[Array, Array]:
        return means, means


def _largest(values: Sequence[Expression]) -> Expression:
    return Apply(max_, (_largest(values[::2]), _largest(values[1::2]))) if values[1:] else values[0]


def number_labels(y: Array) -> tuple[Array, Array]:
    """The checked classes, and each row's number among them."""
    from sklearn.utils import check_array
    from sklearn.utils.multiclass import check_classification_targets

    if y.dtype == object and (kinds := {isinstance(label, str) for label in set(y)}) != {True}:
        if len(kinds) > 1:
            raise EvomedError("y mixes text and numbers")
        y = pd.Series(y).infer_objects().to_numpy()
    if y.dtype.kind == "f":
        check_array(y, ensure_2d=False, input_name="y")
    check_classification_targets(y)
    classes, numbers = np.unique(y, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise EvomedError(f"there are {len(classes):,} classes; the limit is {MAX_CLASSES}")
    check_spellings(classes)
    return classes, numbers
