"""Selection by birth surplus, as in a (μ, λ) evolution strategy."""

import math
from dataclasses import dataclass

from evomed import Brood, Deme, hookimpl
from evomed.errors import check_number
from evomed_plugins.selection.elitist import ElitistReplacement, open_places


@dataclass(frozen=True)
class BirthSurplus(ElitistReplacement):
    """Breed `surplus` children for each place, and keep the best of them beside the elites."""

    surplus: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("surplus", self.surplus, 1, 1000)

    @property
    def single_objective(self) -> bool:
        return True

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, math.ceil(self.surplus * open_places(deme, self.elites)) - brood.born)
