"""A user's function, called for every generation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evomed import Batch, EvomedError, Run, hookimpl


@dataclass(frozen=True)
class Callback:
    """Call `function(run, population)` for every generation, with all demes' individuals.

    Among demes the calls come at the end of each epoch. If one returns `True`, or a reason as
    text, the run stops there.
    """

    function: Callable[[Run, Batch], object]
    affects_result = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise EvomedError(f"Callback needs a function, not {self.function!r}")

    @hookimpl
    def evomed_record(self, population: Batch, run: Run) -> None:
        answer = self.function(run, population)
        if isinstance(answer, str | bool | np.bool_) and answer:
            run.scratch.setdefault("callback", answer if isinstance(answer, str) else "callback")

    @hookimpl
    def evomed_observe(self, run: Run) -> str | None:
        return run.scratch.get("callback")
