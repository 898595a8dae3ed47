"""The unchanging side of a run: its plugins and limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from evomed.batch import Array, Batch
from evomed.catalogue import catalogue
from evomed.composition import build_hooks, check_encoding, find_owners, wrap_each
from evomed.deme import Deme
from evomed.errors import CompositionError, EvomedError, Interrupted, check_number
from evomed.roles import call, expand, name_of, roles_of, walk

DEFAULT_GENERATIONS = 1000
MAX_POPULATION = 10_000_000
CHUNKS_PER_WORKER = 4
DEFAULT_MAP = "default-map"

T = TypeVar("T")


def count_jobs(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, int | np.integer) or not n_jobs:
        raise EvomedError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    if n_jobs > 0:
        return int(n_jobs)
    # Slow to import. Its count honours a container's CPU quota.
    from joblib import cpu_count

    return int(max(1, cpu_count() + 1 + n_jobs))


def map_plugin(n_jobs: int | None = None) -> Any:
    """The `map` plugin to use here: the pool that the program runs on, else `n_jobs` cores.

    It has `workers` and `map(function, shared, tasks)`. Inside a task it does not spread again.
    """
    return catalogue().component(DEFAULT_MAP)(count_jobs(n_jobs))


def map_here(function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]) -> list[T]:
    """The `map` hook's contract, met in this process."""
    results: list[Any] = [None] * len(tasks)
    for position, task in enumerate(tasks):
        try:
            results[position] = function(shared, task)
        except KeyboardInterrupt as interrupt:
            results[position] = getattr(interrupt, "so_far", None)
            raise Interrupted(results) from interrupt
    return results


@dataclass(eq=False)
class Algorithm:
    """A checked list of plugins with its limits. Hooks get it as `algorithm`.

    Attributes
    ----------
    representation : plugin
        The owner of `populate`, which operators ask about the genes.
    everything : list
        Every plugin but the owner of `map`, nested ones included.
    """

    plugins: Sequence[object]
    population_size: int = 100
    max_generations: int | None = None
    max_evaluations: int | None = None
    max_time: float | None = None
    n_jobs: int = 1

    def __post_init__(self) -> None:
        check_number("population_size", self.population_size, 1, MAX_POPULATION, whole=True)
        for name, least in ("max_generations", 0), ("max_evaluations", 1), ("max_time", 0):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, whole=name != "max_time")
        if self.max_generations is self.max_evaluations is self.max_time is None:
            self.max_generations = DEFAULT_GENERATIONS
        active = expand(self.plugins)
        self.owners = find_owners(active)
        divisible = "setup" in self.owners or any(getattr(p, "dear", False) for p in walk(active))
        found = map_plugin(self.n_jobs) if divisible and "map" not in self.owners else None
        if found and found.workers > 1:
            self.owners["map"] = found
            active.append(found)
        self.representation: Any = self.owners["populate"]
        check_encoding(active, self.representation)
        self.hook, self.wrapped = build_hooks(active), wrap_each(active)
        self.mutations = [plugin for plugin in active if "mutate" in roles_of(plugin)]
        self.keeps_generations = any(hasattr(plugin, "evomed_record") for plugin in active)
        # Workers lack the map plugin, and must find the others at the same positions.
        self.everything = list(walk([p for p in active if p is not self.owners.get("map")]))
        self.n_parents: int = self.declared(
            "cross", "n_parents", 2 if "cross" in self.owners else 1
        )
        self._signs = np.where(self.declared("evaluate", "maximise", False), -1.0, 1.0)
        self.reads_failures = any(getattr(p, "reads_failures", False) for p in self.everything)
        self.reads_cases = any(getattr(p, "reads_cases", False) for p in self.everything)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker is one core's worth and must not spread its task again.
        mapper = self.owners.get("map")
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        settings |= {"plugins": [p for p in self.plugins if p is not mapper], "n_jobs": 1}
        return Algorithm, tuple(settings.values())

    def declared(self, role: str, name: str, default: T) -> T:
        """An attribute of a role's owner or, failing that, of a plugin that it holds."""
        holders = (plugin for plugin in walk(self.owners.get(role)) if hasattr(plugin, name))
        return getattr(next(holders, None), name, default)

    @cached_property
    def planned_generations(self) -> int:
        """The length of the run as far as it is known, for schedules."""
        by_work = self.max_evaluations and self.max_evaluations // self.population_size
        return max(
            1, min(filter(None, [self.max_generations, by_work]), default=DEFAULT_GENERATIONS)
        )

    @cached_property
    def workers(self) -> int:
        """How many tasks `map` can run at once."""
        return (self.declared("map", "workers", 0) or self.n_jobs) if "map" in self.owners else 1

    def as_fitness(self, cost: Array | float) -> Array:
        """Costs as the user states them: objectives declared in `maximise` change sign."""
        # The total of cases is maximised if all of them are.
        is_total = self._signs.size > 1 and np.shape(cost)[-1:] in [(), (1,)]
        return np.asarray(cost * (self._signs.max() if is_total else self._signs))

    def map(self, function: Callable[["Algorithm", Any], T], tasks: Sequence[Any]) -> list[T]:
        """Run `function(algorithm, task)` for each task, through the `map` plugin if any."""
        if len(tasks) == 1 or "map" not in self.owners:
            return map_here(function, self, tasks)
        return list(
            self.hook.evomed_map(function=function, shared=self, tasks=tasks, n_jobs=self.n_jobs)
        )

    def evaluate(
        self,
        genes: Array,
        seeds: Array,
        limit: Array | None = None,
        deme: Deme | None = None,
        fitness: object = None,
    ) -> Batch:
        """Evaluate genes with the run's fitness, or with a `fitness` that a plugin holds."""
        if not getattr(fitness or self.owners["evaluate"], "dear", False):
            return self._evaluate_here(fitness, genes, seeds, limit, deme)
        position = None if fitness is None else [*map(id, self.everything)].index(id(fitness))
        count = min(len(genes), self.workers * CHUNKS_PER_WORKER) if self.workers > 1 else 1
        tasks = [
            (position, genes[rows], seeds[rows], None if limit is None else limit[rows])
            for rows in np.array_split(np.arange(len(genes)), count)
        ]
        return Batch.concat(self.map(_evaluate_chunk, tasks))

    def _evaluate_here(
        self, fitness: object, genes: Array, seeds: Array, limit: Array | None, deme: Deme | None
    ) -> Batch:
        given = {"genes": genes, "seeds": seeds, "limit": limit, "deme": deme, "algorithm": self}
        found = (
            call(fitness, "evaluate", **given) if fitness else self.hook.evomed_evaluate(**given)
        )
        return self.as_batch(found, genes, name_of(fitness or self.owners["evaluate"]))

    def as_batch(self, found: Any, genes: Array, source: str) -> Batch:
        """Evaluated individuals, from what a fitness has returned for these genes."""
        given = found.columns if isinstance(found, Batch) else {"cost": found}
        columns: dict[str, Any] = {"genes": genes, "cost": None} | given
        for name in "cost", "violation", "cases":
            if name in columns:
                values = np.asarray(columns[name], dtype=np.float64)
                if values.ndim not in (1, 2) or len(values) != len(genes):
                    raise CompositionError(
                        f"{source} gave {name.removesuffix('s')}s of shape {values.shape} "
                        f"for {len(genes)} individuals"
                    )
                # fmin passes over NaN.
                columns[name] = np.fmin(values, np.inf).reshape(len(genes), -1)
        if "violation" in columns:
            columns["violation"] = np.maximum(columns["violation"], 0).sum(axis=1)
        if self.reads_cases and "cases" not in columns and columns["cost"].shape[1] > 1:
            columns |= {"cases": columns["cost"], "cost": columns["cost"].sum(1, keepdims=True)}
        return Batch(**columns)


def _evaluate_chunk(algorithm: Algorithm, task: tuple[int | None, Array, Array, Any]) -> Batch:
    position, genes, seeds, limit = task
    fitness = None if position is None else algorithm.everything[position]
    return algorithm._evaluate_here(fitness, genes, seeds, limit, None)
