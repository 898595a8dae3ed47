"""Fitness functions of one individual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from deap import gp

from evomed import Algorithm, Array, Batch, EvomedError, hookimpl
from evomed_plugins.deap_adapters.base import Adapter, decode_all, fitness_class
from evomed_plugins.fitness.function import as_cost
from evomed_plugins.global_random import next_draws, restored_globals, seed_globals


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

    def individuals(self, genes: Array, representation: Any) -> list[Any]:
        """With a `fitness`, whose weights DEAP's penalties read."""
        if getattr(representation, "encoding", None) == "object":
            return list(genes)
        decoded, kind = decode_all(representation, genes), _individual_class(tuple(self.weights))
        if decoded and type(decoded[0]) is list:
            return list(map(kind, decoded))
        for individual in decoded:
            if isinstance(individual, gp.PrimitiveTree):
                individual.fitness = kind.fitness
        return decoded

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array, algorithm: Algorithm) -> Batch:
        function, representation = self.bound, algorithm.representation

        def watched(rows: slice) -> tuple[list[Any], bool]:
            """These rows' values after one seeding, and whether any call drew a random number."""
            seed_globals(seed := int(seeds[rows.start]))
            untouched = next_draws()
            seed_globals(seed)
            values = list(map(function, self.individuals(genes[rows], representation)))
            return values, next_draws() != untouched

        # Seeding costs more than a cheap function. So if the first call draws no random
        # number, the others go unseeded, and are repeated only if one of them drew after all.
        with restored_globals():
            if self.dear:
                found = [watched(slice(row, row + 1)) for row in range(len(genes))]
                values, noisy = [value for (value,), _ in found], [drew for _, drew in found]
            else:
                values, drew = watched(slice(0, 1))
                others: list[Any] = []
                if not drew and len(genes) > 1:
                    others, drew = watched(slice(1, None))
                if drew:
                    rest = zip(
                        self.individuals(genes[1:], representation), seeds[1:].tolist(), strict=True
                    )
                    others = [_seeded(function, individual, seed) for individual, seed in rest]
                values, noisy = values + others, [drew] * len(genes)
        return Batch(cost=as_cost(values, self.maximise), noisy=np.array(noisy))


def _seeded(function: Callable[[Any], Any], individual: Any, seed: int) -> Any:
    seed_globals(seed)
    return function(individual)


@cache
def _individual_class(weights: tuple[float, ...]) -> Any:
    return type("Individual", (list,), {"fitness": fitness_class(weights)(), "__slots__": ()})
