"""A user's function as the fitness."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evomed import Algorithm, Array, Batch, EvomedError, hookimpl


def as_cost(values: Any, maximise: bool | Sequence[bool]) -> Array:
    """Fitness values, of shape (rows,) or (rows, objectives), as costs."""
    try:
        # Not converted to float at once, which would let a None pass as NaN.
        fitness = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvomedError(
            f"a fitness must be numbers, equally many for each individual, not {values!r:.80}"
        ) from error
    if isinstance(maximise, bool):
        return -fitness if maximise else fitness
    objectives = fitness.shape[1] if fitness.ndim > 1 else 1
    if np.ndim(maximise) and np.size(maximise) != objectives:
        raise EvomedError(
            f"the fitness has {objectives} objectives, but a direction for {np.size(maximise)}"
        )
    return np.where(maximise, -fitness, fitness)


@dataclass(frozen=True)
class BatchFitness:
    """Judge individuals by a function of all their genes at once.

    Parameters
    ----------
    function : callable
        Takes the genes, one row an individual, and `seeds` too if it has such a parameter.
        Returns an array of shape (rows,) or (rows, objectives), or a dict with that array as
        "fitness" and further columns, such as "violation" and "cases".
    maximise : bool, or one for each objective
    dear : bool
        Whether a row takes long enough, a millisecond or more, to be worth another process.
    noisy : bool, optional
        Whether the same genes can get another value, so that the finalists must be evaluated
        afresh. By default true if the function takes `seeds`.
    """

    function: Callable[..., Any]
    maximise: bool | Sequence[bool] = False
    dear: bool = False
    noisy: bool | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise EvomedError(f"BatchFitness needs a function, not {self.function!r}")
        if np.asarray(self.maximise).dtype != bool:
            raise EvomedError(f"maximise must be true or false, not {self.maximise!r}")
        if self.noisy is None:
            object.__setattr__(self, "noisy", self._takes_seeds)

    @cached_property
    def _takes_seeds(self) -> bool:
        try:
            return "seeds" in inspect.signature(self.function).parameters
        except ValueError:  # A compiled function may have no signature.
            return False

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array, algorithm: Algorithm) -> Array | Batch:
        # A copy, so that a function which works in place cannot change the individuals.
        given = getattr(algorithm.representation, "present", np.ndarray.copy)(genes)
        found = self.function(given, **{"seeds": seeds} if self._takes_seeds else {})
        if not isinstance(found, Mapping):
            return as_cost(found, self.maximise)
        if "fitness" not in found:
            raise EvomedError(f"the fitness function's dict has no 'fitness', only {[*found]}")
        extras = {name: np.asarray(column) for name, column in found.items() if name != "fitness"}
        return Batch(**extras | {"cost": as_cost(found["fitness"], self.maximise)})
