"""A fit's runs of evolution: their budgets, seeds, checkpoints and common history."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np
from deap.tools import Logbook

import evomed
import evomed_plugins
from evomed.roles import roles_of
from evomed_learn.tables.training import Training

# When stages end for different reasons, the first of these that occurs is the fit's.
_CUT_SHORT = ("interrupted", "time", "evaluations")
FULL_BUDGET_CLASSES = 8


@dataclass(frozen=True)
class Stage:
    """One named run of a fit. It can travel to a worker.

    Attributes
    ----------
    settings : keyword arguments for `evomed.evolve`
    services : plugins for progress and checkpoints, which never change a result
    """

    name: str
    settings: dict[str, Any]
    services: tuple[object, ...]

    def evolve(self, plugins: Sequence[object]) -> evomed.Result:
        try:
            return evomed.evolve(evomed.override(self.services, plugins), **self.settings)
        except evomed.Interrupted as interrupt:
            if isinstance(interrupt.so_far, evomed.Result):
                return interrupt.so_far
            raise


@dataclass(eq=False)
class Search:
    """Hands out a fit's budget stage by stage, and gathers what the stages report."""

    population_size: int
    max_evaluations: int | None
    max_time: float | None
    seed: int
    n_jobs: int | None
    verbose: bool
    checkpoint: Any
    checkpoint_key: dict[str, Any] | None
    logbook: Logbook = field(default_factory=Logbook)
    n_evaluations: int = 0
    stop_reasons: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that depends on the fit's seed and the purpose alone."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @property
    def seconds_left(self) -> float:
        """Of `max_time`, which counts from the start of `fit`; infinity without a limit."""
        if self.max_time is None:
            return math.inf
        return max(0.0, self.started + self.max_time - time.monotonic())

    def stage(self, name: str, share: float = 1.0, reserve: float = 0, **settings: Any) -> Stage:
        """A stage with that share of the evaluations and time that are left.

        The last `reserve` seconds are kept for the steps that follow the search.
        After Ctrl-C a stage only draws a first population, so that the fit ends with a model.
        """
        settings = {
            "population_size": self.population_size,
            "seed": int(self.rng(name).integers(2**63)),
            "n_jobs": self.n_jobs,
        } | settings
        if self.max_evaluations is not None:
            left = self.max_evaluations - self.n_evaluations
            settings.setdefault("max_evaluations", max(1, int(left * share)))
        if self.max_time is not None:
            settings["max_time"] = share * max(0.0, self.seconds_left - reserve)
        services: list[object] = []
        if self.verbose:
            services.append(evomed_plugins.Progress(name, always=True))
        if "interrupted" in self.stop_reasons:
            settings["max_generations"] = 0
        elif self.checkpoint is not None:
            services.append(evomed_plugins.Checkpoint(self.checkpoint, name, self.checkpoint_key))
        return Stage(name, settings, tuple(services))

    def evolve(
        self, name: str, plugins: Sequence[object], share: float = 1.0, **settings: Any
    ) -> evomed.Result:
        """Run a stage here, and record it. The arguments are those of `stage`."""
        try:
            result = self.stage(name, share, **settings).evolve(plugins)
        except KeyboardInterrupt:
            if not self.stop_reasons or "interrupted" in self.stop_reasons:
                raise
            self.stop_reasons.append("interrupted")
            result = self.stage(name, share, **settings).evolve(plugins)
        self.record(name, result.logbook, result.stop_reason)
        return result

    def record(self, name: str, logbook: Sequence[dict[str, Any]], stop_reason: str) -> None:
        for row in logbook:
            self.logbook.record(stage=name, **row)
            self.n_evaluations += row["evals"]
        self.stop_reasons.append(stop_reason)

    @property
    def stop_reason(self) -> str:
        return next(
            (each for each in _CUT_SHORT if each in self.stop_reasons), self.stop_reasons[-1]
        )


def for_classes(budget: int, training: Training) -> int:
    """A default budget, cut so that many classes take about as long as `FULL_BUDGET_CLASSES`."""
    return max(1, budget * FULL_BUDGET_CLASSES // max(FULL_BUDGET_CLASSES, training.n_classes))


def fitness_among(plugins: Sequence[object]) -> Any:
    """The plugin that owns `evaluate`, if any."""
    return next((plugin for plugin in plugins if "evaluate" in roles_of(plugin)), None)


def on_rows(plugin: Any, *data: Any) -> Any:
    """A fitness bound to these rows, even if it is held by another plugin, such as a cache.

    A plugin that takes no rows is returned as it is.
    """
    if hasattr(plugin, "on"):
        return plugin.on(*data)
    for each in (
        fields(plugin) if is_dataclass(plugin) and hasattr(plugin, "evomed_evaluate") else ()
    ):
        held = getattr(plugin, each.name)
        if (bound := on_rows(held, *data)) is not held:
            return replace(plugin, **{each.name: bound})
    return plugin
