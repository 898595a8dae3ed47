"""The base of schemes in which parents and children compete for the same places."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from evomed import Algorithm, Array, Batch, Brood, Deme, check_number, hookimpl


@dataclass(frozen=True, eq=False)
class PooledSurvival(ABC):
    """A subclass ranks children together with their parents.

    Parameters
    ----------
    offspring : int, optional
        λ, the children of a generation over all demes; by default one for each place.
    """

    offspring: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.offspring is not None:
            check_number("offspring", self.offspring, 1, whole=True)

    def candidates(self, brood: Brood, deme: Deme) -> Batch:
        return Batch.concat([deme.population, *brood.batches])

    @abstractmethod
    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        """The rows that should survive first."""

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> int:
        total = algorithm.population_size
        return max(0, max(1, deme.size * (self.offspring or total) // total) - brood.born)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Batch:
        everyone = self.candidates(brood, deme)
        return everyone.take(self.ranking(everyone, deme, algorithm)[: deme.size])
