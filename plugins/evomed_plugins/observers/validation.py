"""Choosing the model on rows that the search does not fit."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evomed import Run, check_number, hookimpl


@dataclass(frozen=True)
class ValidationChoice:
    """Score each generation's best on validation rows, and return the best ever seen there.

    Parameters
    ----------
    fitness : plugin
        A fitness on the validation rows. If it has `exact_cost`, as formula fitness does,
        that confirms each new leader, so that float32 rounding cannot win.
    share : float
        The share of the population to score.
    """

    fitness: Any
    share: float = 0.1
    single_objective: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number("ValidationChoice's share", self.share, 0, 1)

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        population = run.population if any(len(d.population) for d in run.demes) else run.best
        finalists = population.best(max(1, math.ceil(self.share * len(population))))
        seeds = np.zeros(len(finalists), dtype=np.uint64)
        validated = run.algorithm.evaluate(finalists.genes, seeds, fitness=self.fitness)
        feasible = finalists.violation + validated.violation == 0
        scored = np.where(feasible, validated.cost[:, 0], np.inf)
        leading = run.state.get("validation_cost", math.inf)
        for row in scored.argsort(kind="stable"):
            cost = scored[row]
            # The margin keeps a leader that survives from being confirmed again and again.
            if not cost + 1e-5 * abs(cost) < leading:
                break
            if hasattr(self.fitness, "exact_cost"):
                cost = self.fitness.exact_cost(run.algorithm.representation, finalists.genes[row])
            if cost < leading:
                leading = run.state["validation_cost"] = float(cost)
                run.chosen = finalists.take([row])
        run.logbook[-1]["validation"] = run.algorithm.as_fitness(leading).item()
