"""Further columns of the logbook."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np

from evomed import Batch, EvomedError, Run, hookimpl
from evomed.run import plain
from evomed_plugins.deap_adapters.selection import candidates_of

SUMMARIES: dict[str, Any] = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max}
# Stopping rules, studies and checkpoints read these.
LOGGED = {"gen", "evals", "total_evals", "best", "violation"}


@dataclass(frozen=True, eq=False)
class Statistics:
    """Log statistics of every generation, over all demes.

    Parameters
    ----------
    functions : dict, or DEAP's `Statistics` or `MultiStatistics`, optional
        For each name a function of the population's batch. By default the "mean", "std", "min"
        and "max" of the finite fitness values.
    """

    functions: Mapping[str, Callable[[Batch], Any]] | Any = None

    def __post_init__(self) -> None:
        given = self.functions
        is_dict = isinstance(given, Mapping) and all(map(callable, given.values()))
        if not (given is None or is_dict or hasattr(given, "compile")):
            raise EvomedError(f"Statistics needs a dict of functions, not {given!r}")

    @hookimpl
    def evomed_record(self, population: Batch, run: Run) -> None:
        if self.functions is None:
            fitness = run.algorithm.as_fitness(population.cost)
            finite = fitness[np.isfinite(fitness).all(axis=1)]
            values = {name: f(finite, axis=0) for name, f in SUMMARIES.items() if len(finite)}
        elif hasattr(self.functions, "compile"):
            values = self.functions.compile(
                candidates_of(population, population.cost, run.algorithm)
            )
        else:
            values = {name: function(population) for name, function in self.functions.items()}
        if taken := LOGGED & values.keys():
            raise EvomedError(f"the logbook has its own {min(taken)!r}; rename that statistic")
        for name, value in values.items():
            chapter = value.items() if isinstance(value, dict) else [("", value)]
            run.logbook[-1] |= {f"{name} {k}".strip(): plain(np.asarray(v)) for k, v in chapter}


@dataclass(frozen=True, eq=False)
class Hypervolume:
    """Log the "hypervolume" that the feasible individuals of every generation dominate.

    Parameters
    ----------
    reference : one fitness value for each objective
        A point worse than any of interest.
    """

    reference: Sequence[float]

    @hookimpl
    def evomed_record(self, population: Batch, run: Run) -> None:
        objectives, reference = population.cost.shape[1], np.asarray(self.reference)
        if reference.shape != (objectives,) or reference.dtype.kind not in "if":
            raise EvomedError(
                f"Hypervolume's reference must be {objectives} numbers, not {self.reference!r}"
            )
        corner = run.algorithm.as_fitness(reference)
        cost = population.cost[(population.violation == 0) & (population.cost < corner).all(axis=1)]
        volume = moocore.hypervolume(cost, ref=corner) if len(cost) else 0
        run.logbook[-1]["hypervolume"] = float(volume)
