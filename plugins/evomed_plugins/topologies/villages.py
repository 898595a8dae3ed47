"""Villages that evolve apart and grow together, as Winkler, Affenzeller and Wagner describe.

The schedule of reunification and of the comparison factor follows HeuristicLab.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evomed import Algorithm, Deme, Run, check_number, hookimpl
from evomed_plugins.topologies.islands import Plans, even_sizes


@dataclass(frozen=True)
class SEGA:
    """Villages that are joined end to end and cut into one fewer, until one is left.

    That happens on a schedule, and whenever all have stalled. `BirthSurplus` is the survival
    scheme of the original.

    Parameters
    ----------
    generations : int, optional
        The generations for each number of villages. By default each gets an equal share of
        the run's generations or evaluations.
    interval : int
        The generations between two looks at the schedule.
    """

    villages: int = 5
    generations: int | None = None
    interval: int = 5

    def __post_init__(self) -> None:
        check_number("villages", self.villages, 1, whole=True)
        check_number("interval", self.interval, 1, whole=True)
        if self.generations is not None:
            check_number("generations", self.generations, 1, whole=True)

    @property
    def scheduled(self) -> bool:
        """Whether the run's limits shape its course, so that a checkpoint cannot extend it."""
        return self.generations is None

    def steering(self, reunifications: int) -> dict[str, Any]:
        """The state that every village gets after so many reunifications."""
        return {}

    @hookimpl
    def evomed_setup(self, algorithm: Algorithm) -> Plans:
        sizes = even_sizes(algorithm.population_size, self.villages)
        return [(size, self.steering(0)) for size in sizes]

    @hookimpl
    def evomed_migrate(self, demes: list[Deme], run: Run) -> list[Deme]:
        all_stalled = not any(deme.active for deme in demes)
        count = max(1, min(len(demes) - all_stalled, self.villages - self._due(run)))
        if count == len(demes):
            return demes
        everyone, steering = run.population, self.steering(self.villages - count)
        return [
            replace(
                deme,
                size=len(rows),
                population=everyone.take(rows),
                state=deme.state | steering,
                generation=run.generation,
                stalled=False,
            )
            for deme, rows in zip(
                demes, np.array_split(np.arange(len(everyone)), count), strict=False
            )
        ]

    def _due(self, run: Run) -> int:
        """How many reunifications should have happened by now."""
        if self.generations:
            return run.generation // self.generations
        budget = run.algorithm.max_evaluations
        return max(
            self.villages * run.generation // run.algorithm.planned_generations,
            self.villages * run.evaluations // budget if budget else 0,
        )


@dataclass(frozen=True)
class SASEGASA(SEGA):
    """SEGA for offspring selection, whose comparison factor rises with each reunification.

    A village rests once it reaches the maximum pressure, and the run ends when the last does.

    Parameters
    ----------
    comparison_factor, final_comparison_factor : float
        The factor at the start and in the last village. They override `OffspringSelection`'s.
    """

    comparison_factor: float = 0.3
    final_comparison_factor: float = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "comparison_factor", "final_comparison_factor":
            check_number(name, getattr(self, name), 0, 1)

    def steering(self, reunifications: int) -> dict[str, Any]:
        rise = self.final_comparison_factor - self.comparison_factor
        progress = reunifications / max(1, self.villages - 1)
        return {"comparison_factor": self.comparison_factor + rise * progress}
