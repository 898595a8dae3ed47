"""The base of fitness functions that hold rows of numbers."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from evomed import EvomedError
from evomed.batch import Array


@dataclass(frozen=True, eq=False)
class DataFitness:
    """Rows that are checked when first used, so that an estimator can supply them later.

    Parameters
    ----------
    X : array of shape (rows, inputs)
    y : array of shape (rows,)
        The target or, for classes, each row's class value.
    sample_weight : array of shape (rows,), optional
        A weight of 2 counts as the row twice.
    """

    X: ArrayLike | None = field(default=None, repr=False)
    y: ArrayLike | None = field(default=None, repr=False)
    sample_weight: ArrayLike | None = field(default=None, repr=False)

    def on(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """The same fitness on other rows. If only y is new, X is not laid out again."""
        bound = replace(self, X=X, y=y, sample_weight=sample_weight)
        if X is self.X and sample_weight is self.sample_weight and "rows" in vars(self):
            vars(bound)["laid_out"] = vars(self)["rows"]
        return bound

    @cached_property
    def laid_out(self) -> Any:
        """What `Rows` takes as its inputs."""
        return self.data[0]

    @cached_property
    def data(self) -> tuple[Array, Array, Array]:
        """Checked X, y and weights, without the rows that weigh nothing."""
        name = type(self).__name__
        if self.X is None or self.y is None:
            raise EvomedError(f"{name} needs the data X and y")
        try:
            X, y = np.asarray(self.X, np.float64), self._as_numbers(self.y)
            weights = np.asarray(
                np.ones(y.shape) if self.sample_weight is None else self.sample_weight, float
            )
        except ValueError as error:
            raise EvomedError(f"{name} needs numbers: {error}") from error
        if X.ndim != 2 or y.shape != (len(X),) or weights.shape != y.shape:
            raise EvomedError(
                f"{name} needs X of shape (rows, inputs), and y and weights of shape (rows,), "
                f"not {X.shape}, {y.shape} and {weights.shape}"
            )
        largest = np.finfo(np.float32).max
        unchecked = (y,) if "laid_out" in vars(self) else (X, y, weights)
        if not all(-largest <= a.min(initial=0) <= a.max(initial=0) <= largest for a in unchecked):
            raise EvomedError(f"{name} needs finite numbers that fit float32, with none missing")
        if (weights < 0).any() or not weights.any():
            raise EvomedError(f"{name} needs rows with a weight above zero, and none below")
        kept = slice(None) if weights.all() else weights > 0
        return X[kept], y[kept], weights[kept]

    def _as_numbers(self, y: ArrayLike) -> Array:
        return np.asarray(y, np.float64)

    def __getstate__(self) -> dict[str, Any]:
        """Without the derived copies of the data."""
        return {each.name: getattr(self, each.name) for each in fields(self)}
