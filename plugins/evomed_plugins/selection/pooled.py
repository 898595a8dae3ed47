"""The base of schemes in which parents and children compete for the same places."""

from abc import ABC, abstractmethod

from evomed import Algorithm, Batch, Brood, Deme, hookimpl
from evomed.batch import Array


class PooledSurvival(ABC):
    """Breed one child for each place. A subclass ranks them together with their parents."""

    @abstractmethod
    def ranking(self, everyone: Batch, deme: Deme, algorithm: Algorithm) -> Array:
        """The rows that should survive first."""

    @hookimpl
    def evomed_demand(self, brood: Brood, deme: Deme) -> int:
        return max(0, deme.size - brood.born)

    @hookimpl
    def evomed_survive(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> Batch:
        everyone = Batch.concat([deme.population, *brood.batches])
        return everyone.take(self.ranking(everyone, deme, algorithm)[: deme.size])
