"""What a kind of target must provide, so that fitting, splitting and exporting need no cases."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_plugins.expressions import Expression

# Gives a value a name that starts so, and returns what stands for it, for values used twice.
Namer: TypeAlias = Callable[[str, Expression], Expression]


class Derivatives(NamedTuple):
    """A total loss, and its derivatives by each row's scores.

    A row's Hessian is diag(`diagonal`) − `outer` `outer`ᵀ. With one score there is no `outer`.
    """

    loss: float
    gradient: Array
    diagonal: Array
    outer: Array | None = None


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What a model predicts, as a search sees it. Scores have the shape (rows, scores).

    Attributes
    ----------
    classes : the labels; none for a number
    """

    classes: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def learn(cls, y: Array) -> "tuple[Outcome, Array]":
        """Check a target, and give its outcome and its values as numbers."""
        raise NotImplementedError

    @property
    def n_scores(self) -> int:
        return 1

    def strata(self, y: Array) -> Array:
        """Numbers from 0 for the kinds of row that a split spreads evenly."""
        return np.zeros(len(y), int)

    @abstractmethod
    def targets(self, y: Array) -> Array:
        """The target in the form that the loss reads."""

    @abstractmethod
    def intercepts(self, targets: Array, weights: Array) -> Array:
        """The scores of a model without terms."""

    @abstractmethod
    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        """All that a search needs. Parameters other than the scores are at their best values."""


class GeneralisedLinear(Outcome):
    """An outcome whose loss is a sum over rows. Means and targets end in an axis of scores."""

    @abstractmethod
    def loss(self, scores: Array, targets: Array) -> Array:
        """Each row's negative log-likelihood."""

    @abstractmethod
    def mean(self, scores: Array) -> Array:
        """The inverse link."""

    @abstractmethod
    def link(self, scores: Sequence[Expression], named: Namer) -> list[Expression]:
        """The inverse link as expressions, one for each class or for the number."""

    def gradient(self, means: Array, targets: Array) -> Array:
        """Of each row's loss by its scores."""
        return np.asarray(means - targets)

    @abstractmethod
    def hessian(self, means: Array) -> tuple[Array, Array | None]:
        """d and u of each row's Hessian diag(d) − u uᵀ. With one score there is no u."""

    def derivatives(self, scores: Array, targets: Array, weights: Array) -> Derivatives:
        means, by_row = self.mean(scores), weights[:, None]
        diagonal, outer = self.hessian(means)
        return Derivatives(
            float(weights @ self.loss(scores, targets)),
            by_row * self.gradient(means, targets),
            by_row * diagonal,
            None if outer is None else np.sqrt(by_row) * outer,
        )


def as_target(y: Any, n_rows: int) -> Array:
    """One value for each row, none of them missing."""
    from sklearn.utils import check_consistent_length, column_or_1d

    target: Array = column_or_1d(y, warn=True)
    check_consistent_length(range(n_rows), target)
    if (missing := pd.isna(target)).any():
        raise EvomedError(
            f"y is missing (NaN) in {missing.sum()} rows, first in row {missing.argmax() + 1}"
        )
    return target
