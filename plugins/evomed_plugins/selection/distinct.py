"""Survival that keeps a population varied."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evomed import Algorithm, Array, Batch, Deme
from evomed_plugins.selection.pooled import PooledSurvival


@dataclass(frozen=True)
class DistinctSurvival(PooledSurvival):
    """Keep the best of parents and children, with every repeat ranked after all the rest.

    Individuals repeat each other if the fitness gives them the same value in `column`. Among
    equal costs the smaller individual comes first, if the representation has sizes.
    """

    column: str = "signature"
    single_objective: ClassVar[bool] = True

    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        sizes = getattr(algorithm.representation, "sizes", lambda genes: np.zeros(len(genes)))
        ranked = np.lexsort([sizes(everyone.genes), everyone.penalised_cost[:, 0]])
        is_repeat = np.ones(len(ranked), dtype=bool)
        is_repeat[np.unique(everyone[self.column][ranked], axis=0, return_index=True)[1]] = False
        return ranked[is_repeat.argsort(kind="stable")]
