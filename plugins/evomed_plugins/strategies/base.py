"""The base of strategies that draw their children from a model of their own."""

from typing import ClassVar

import numpy as np

from evomed import Array, CompositionError, Deme, Run, hookimpl
from evomed.roles import name_of


class Strategy:
    """A subclass draws children in `mutate`.

    It owns selection and crossover only so that no other plugin's are mixed in by mistake.
    """

    n_parents: ClassVar[int] = 1

    @hookimpl
    def evomed_start(self, run: Run) -> None:
        if (first := run.algorithm.mutations[0]) is not self:
            raise CompositionError(
                f"{name_of(self)} draws the children itself; list {name_of(first)} after it"
            )

    @hookimpl
    def evomed_select(self, count: int, deme: Deme) -> Array:
        return np.arange(count)[:, None] % len(deme.population)

    @hookimpl
    def evomed_cross(self, parents: Array, deme: Deme) -> Array:
        return deme.population.genes.take(parents[:, 0], axis=0)
