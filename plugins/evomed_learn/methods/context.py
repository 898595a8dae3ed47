"""What a fit's runs of evolution share: a budget, a seed, a checkpoint and a history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap.tools import Logbook

import evomed
import evomed_plugins
from evomed.algorithm import count_jobs
from evomed.loop import conclude
from evomed_learn.model_selection.budget import Budget, StopReason
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.notices import notify

FULL_BUDGET_CLASSES = 8
# Of the searches and of how tables are prepared, for checkpoints. Raise it when either changes.
REVISION = 2
# A worker process takes seconds to start, which cannot be cut short.
MIN_SECONDS_FOR_WORKERS = 10


@dataclass(eq=False)
class FitContext:
    """Runs a fit's stages, each a named run with a share of the budget, and keeps their logs."""

    population_size: int
    budget: Budget = field(default_factory=Budget)
    seed: int = 0
    n_jobs: int | None = None
    verbose: bool = False
    checkpoint: Any = None
    checkpoint_key: dict[str, Any] | None = None
    logbook: Logbook = field(default_factory=Logbook)

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that depends on the fit's seed and the purpose alone."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def evolve(
        self,
        stage: str,
        plugins: Sequence[object],
        share: float = 1.0,
        reserve: float = 0,
        may_fail: bool = False,
        **settings: Any,
    ) -> evomed.Result:
        """Run a stage with that share of the evaluations and time that are left.

        The last `reserve` seconds are kept for later steps, and `settings` go to `evomed.evolve`.
        A stage in which nobody has a fitness is an error, unless it `may_fail`.
        After Ctrl-C a stage only draws a first population, so that the fit ends with a model.
        """
        seed, budget = int(self.rng(stage).integers(2**63)), self.budget
        usual = {"population_size": self.population_size, "seed": seed, "n_jobs": self.n_jobs}
        given: dict[str, Any] = usual | budget.limits(share, reserve) | settings
        services: list[object] = [evomed_plugins.Progress(stage, always=True)] * self.verbose
        if budget.interrupted:
            given["max_generations"] = 0
        elif self.checkpoint is not None:
            saving = self.checkpoint, stage, self.checkpoint_key, REVISION
            services.append(evomed_plugins.Checkpoint(*saving))
        try:
            *_, run = evomed.steps(evomed.override(services, plugins), **given)
            result = evomed.Result.of(run) if may_fail else conclude(run)
        except KeyboardInterrupt as interrupt:
            if isinstance(so_far := getattr(interrupt, "so_far", None), evomed.Result):
                result = so_far
            elif not budget.stop_reasons or budget.interrupted:
                raise
            else:
                budget.stop_reasons.append(StopReason.INTERRUPTED)
                return self.evolve(stage, plugins, share, reserve, may_fail, **settings)
        for row in result.logbook:
            self.logbook.record(stage=stage, **row)
        budget.n_evaluations += result.n_evaluations
        budget.stop_reasons.append(result.stop_reason)
        return result

    def note_short_time(self, consequence: str) -> None:
        """Record that the time limit has shaped the fit, and say how."""
        self.budget.stop_reasons.append(StopReason.TIME)
        # A fit with more time could not go on from what follows.
        self.checkpoint = None
        notify(f"max_time is short, so {consequence}")

    def spare_workers(self) -> None:
        """Stay in this process if others could not repay their start."""
        if count_jobs(self.n_jobs) > 1 and self.budget.seconds_left < MIN_SECONDS_FOR_WORKERS:
            self.n_jobs = None


def for_classes(budget: int, dataset: Dataset) -> int:
    """A default budget, cut so that many classes take about as long as `FULL_BUDGET_CLASSES`."""
    return max(1, budget * FULL_BUDGET_CLASSES // max(FULL_BUDGET_CLASSES, dataset.n_classes))
