"""A population with everything that changes as it evolves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomed.batch import Batch


@dataclass(eq=False)
class Deme:
    """One population. Plugins are immutable, so what they must remember lives here.

    Attributes
    ----------
    size : int
        How many individuals the next generation should have.
    rng : numpy.random.Generator
        The only source of chance for this deme's hooks.
    state : dict
        Named plugin state: numbers, text, arrays, batches, and lists or dicts of those.
    log : dict
        Numbers for this generation's row of the logbook, which averages them over demes.
    stalled : bool
        A stalled deme rests until a `migrate` plugin wakes it.
    """

    size: int
    rng: np.random.Generator
    population: Batch = field(default_factory=Batch)
    state: dict[str, Any] = field(default_factory=dict)
    log: dict[str, float] = field(default_factory=dict)
    generation: int = 0
    evaluations: int = 0
    stalled: bool = False

    @property
    def active(self) -> bool:
        return not self.stalled and self.size > 0 and len(self.population) > 0
