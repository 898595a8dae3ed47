"""The base of fitness functions that cross-validate an SVM."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from evomed import EvomedError
from evomed.batch import Array
from evomed.errors import check_number
from evomed_plugins.fitness.data import DataFitness
from evomed_plugins.fitness.svm.solver import Solver


def class_weights(class_weight: Any, labels: Array) -> Array | None:
    """scikit-learn's `class_weight` as the solver takes it."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return None
    if not isinstance(class_weight, Mapping | None):
        raise EvomedError(f'class_weight must be "balanced", a dict or None, not {class_weight!r}')
    weights = np.ones(len(labels))
    for label, weight in (class_weight or {}).items():
        check_number(f"the class_weight of {label!r}", weight, 1e-12, 1e12)
        weights[_position(label, labels, "class_weight")] = weight
    return weights


def _position(label: object, labels: Array, setting: str) -> int:
    # Settings from a command line or a recipe name classes as text.
    for listed, wanted in (labels.tolist(), label), (labels.astype(str).tolist(), str(label)):
        if wanted in listed:
            return int(listed.index(wanted))
    raise EvomedError(f"{setting} names {label!r}, but the classes are {labels.tolist()}")


@dataclass(frozen=True, eq=False)
class SVMFitness(DataFitness):
    """An estimator supplies the data, the folds and the positive label, so leave them out there.

    Parameters
    ----------
    X : array of shape (rows, features)
    y : labels of shape (rows,)
    sample_weight : array of shape (rows,), optional
    folds : int, or each row's fold
        Given a number, the rows of each class are dealt to the folds in turn.
    pos_label : label, optional
    class_weight : "balanced", dict or None
    max_iter : int, optional
        The cap on the solver's iterations for a pair of classes; by default 20 a row of the
        largest pair, and at least 5,000. A candidate that reaches it gets the worst cost.
    """

    folds: int | ArrayLike = field(default=5, repr=False)
    pos_label: Any = None
    class_weight: Any = None
    max_iter: int | None = None
    dear: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 1, 2**31 - 1, whole=True)

    def on(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        folds: int | ArrayLike = 5,
        pos_label: Any = None,
    ) -> Self:
        """The same fitness on other rows. A positive label of its own stands."""
        positive = pos_label if self.pos_label is None else self.pos_label
        return replace(self, X=X, y=y, sample_weight=sample_weight, folds=folds, pos_label=positive)

    def _as_numbers(self, y: ArrayLike) -> Array:
        return np.unique(np.asarray(y), return_inverse=True)[1]

    @property
    def features(self) -> Array:
        return self.data[0]

    @cached_property
    def labels(self) -> Array:
        return np.unique(np.asarray(self.y))

    @cached_property
    def positive(self) -> int | None:
        """The number of the positive class, if one is stated."""
        stated = self.pos_label is not None
        return _position(self.pos_label, self.labels, "pos_label") if stated else None

    @cached_property
    def solver(self) -> Solver:
        _, y, weights = self.data
        return Solver(y, weights, class_weights(self.class_weight, self.labels), self.max_iter)

    @cached_property
    def fold_numbers(self) -> Array:
        y = self.solver.y
        if isinstance(self.folds, Integral):
            check_number("folds", self.folds, 2, whole=True)
            folds = y.argsort(kind="stable").argsort() % int(self.folds)
        elif (folds := np.asarray(self.folds)).shape != np.asarray(self.y).shape:
            raise EvomedError("folds must be a number, or one for each row")
        elif self.sample_weight is not None:
            folds = folds[np.asarray(self.sample_weight) > 0]
        n_folds = [len(np.unique(folds[y == k])) for k in range(len(self.labels))]
        if len(n_folds) < 2 or min(n_folds) < 2:
            raise EvomedError("cross-validation needs two classes, each in two folds or more")
        return np.asarray(folds)
