"""Generational replacement, with or without a surplus of births."""

import math
from dataclasses import dataclass
from typing import ClassVar

from evomed import Batch, Brood, Deme, check_number, hookimpl


def open_places(deme: Deme, elites: int) -> int:
    """How many children the next generation takes: at least one, however small the deme."""
    return max(1, deme.size - min(elites, len(deme.population)))


def with_elites(deme: Deme, children: Batch) -> Batch:
    """Fill the places that the children leave with the deme's best."""
    return Batch.concat([deme.population.best(deme.size - len(children)), children])


@dataclass(frozen=True)
class ElitistReplacement:
    """Replace the population with children, except for its `elites` best."""

    elites: int = 1

    def __post_init__(self) -> None:
        check_number("elites", self.elites, 0, whole=True)

    @property
    def single_objective(self) -> bool:
        return self.elites > 0

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, open_places(deme, self.elites) - brood.born)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme) -> Batch:
        children = brood.children()
        places = open_places(deme, self.elites)
        return with_elites(deme, children.best(places) if len(children) > places else children)


@dataclass(frozen=True)
class BirthSurplus(ElitistReplacement):
    """Breed `surplus` children for each place, and keep the best of them beside the elites."""

    surplus: float = 2.0
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("surplus", self.surplus, 1, 1000)

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, math.ceil(self.surplus * open_places(deme, self.elites)) - brood.born)
