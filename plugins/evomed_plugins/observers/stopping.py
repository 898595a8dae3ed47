"""Reasons to stop before the limits. Among demes they are checked at each migration."""

import math
from dataclasses import dataclass
from typing import ClassVar

from evomed import Run, check_number, hookimpl


@dataclass(frozen=True)
class Stagnation:
    """Stop once the best fitness has gained no more than `tolerance` in so many generations."""

    generations: int = 20
    tolerance: float = 0.0
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("Stagnation's generations", self.generations, 1, whole=True)
        check_number("Stagnation's tolerance", self.tolerance, 0)

    @hookimpl
    def evomed_observe(self, run: Run) -> str | None:
        key = f"last_gain_above_{self.tolerance}"
        since, level = run.state.get(key, (0, math.inf))
        sign, rows = run.algorithm.as_fitness(1).item(), run.logbook
        for generation in range(since, len(rows)):
            cost = sign * rows[generation]["best"]
            closer = rows[generation].get("violation", 0) < rows[since].get("violation", 0)
            if cost < level - self.tolerance or closer:
                since, level = generation, cost
        run.state[key] = [since, level]
        return "stagnation" if run.generation - since >= self.generations else None


@dataclass(frozen=True)
class Target:
    """Stop once a feasible individual's fitness is at least as good as this."""

    fitness: float
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("Target's fitness", self.fitness, -math.inf)

    @hookimpl
    def evomed_observe(self, run: Run) -> str | None:
        winner = run.chosen if len(run.chosen) else run.best
        # Changing the sign is its own inverse.
        cost = run.algorithm.as_fitness(self.fitness).item()
        return "target" if winner.cost[0, 0] <= cost and not winner.violation[0] else None
