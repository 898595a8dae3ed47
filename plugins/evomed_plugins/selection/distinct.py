"""Survival that keeps a population varied."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Batch, Brood, Deme, EvomedError, hookimpl
from evomed.errors import suggestion


@dataclass(frozen=True)
class DistinctSurvival:
    """Keep the best of parents and children, with every repeat ranked after all the rest.

    Individuals repeat each other if the fitness gives them the same value in `column`. Among
    equal costs the smaller individual comes first, if the representation has sizes.
    """

    column: str = "signature"
    single_objective: ClassVar[bool] = True

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, deme.size - brood.born)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Batch:
        everyone = Batch.concat([deme.population, brood.children()])
        if self.column not in everyone:
            hint = suggestion(self.column, everyone.columns)
            raise EvomedError(f"the fitness returns no column {self.column!r}; {hint}")
        sizes = getattr(algorithm.representation, "sizes", lambda genes: np.zeros(len(genes)))
        ranked = np.lexsort([sizes(everyone.genes), everyone.cost[:, 0]])
        is_repeat = np.ones(len(ranked), dtype=bool)
        is_repeat[np.unique(everyone[self.column][ranked], axis=0, return_index=True)[1]] = False
        return everyone.take(ranked[is_repeat.argsort(kind="stable")[: deme.size]])
