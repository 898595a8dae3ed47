"""Fitness functions of one individual."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Algorithm, EvomedError, hookimpl
from evomed.batch import Array
from evomed_plugins.deap_adapters.base import Adapter, decode_all
from evomed_plugins.fitness.function import as_cost
from evomed_plugins.global_random import global_state, seed_globals, seeded_globals


@dataclass(frozen=True, eq=False)
class DeapFitness(Adapter):
    """Judge each individual by a function that returns a number or a tuple of them.

    Parameters
    ----------
    weights : one number for each objective
        As in DEAP, a positive one maximises and a negative one minimises.
    dear : bool
        Whether a call takes long enough, a millisecond or more, to be worth another process.
    """

    weights: Sequence[float] = (-1.0,)
    dear: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = np.asarray(self.weights)
        if weights.ndim != 1 or weights.dtype.kind not in "if" or not weights.all():
            raise EvomedError(
                f"weights must be numbers other than 0, such as (1.0,), not {self.weights!r}"
            )

    @property
    def maximise(self) -> list[bool]:
        return [weight > 0 for weight in self.weights]

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array, algorithm: Algorithm) -> Array:
        function, representation = self.bound, algorithm.representation

        def seeded(rows: slice) -> list[Any]:
            values = []
            individuals = decode_all(representation, genes[rows])
            for individual, seed in zip(individuals, seeds[rows].tolist(), strict=True):
                seed_globals(seed)
                values.append(function(individual))
            return values

        # Seeding costs more than a cheap function. So if the first call draws no random
        # number, the others go unseeded, and are repeated only if one of them drew after all.
        with seeded_globals(int(seeds[0])):
            untouched = global_state()
            values, others = seeded(slice(1)), None
            if not self.dear and global_state() == untouched:
                others = list(map(function, decode_all(representation, genes[1:])))
            if others is None or global_state() != untouched:
                others = seeded(slice(1, None))
        return as_cost(values + others, self.maximise)
