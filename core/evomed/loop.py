"""The loop: epochs of generations, with migration and observation between them."""

import inspect
import math
import warnings
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from evomed.algorithm import Algorithm, count_jobs
from evomed.batch import Batch
from evomed.deme import Deme
from evomed.errors import CompositionError, EvomedError, Interrupted, check_name, check_number
from evomed.result import Result
from evomed.roles import name_of
from evomed.run import Run
from evomed.schedule import run_epoch


def evolve(
    plugins: Iterable[object],
    *,
    population_size: int = 100,
    max_generations: int | None = None,
    max_evaluations: int | None = None,
    max_time: float | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Result:
    """Run the algorithm that a list of plugins makes up.

    The run ends at the first limit, when every deme has stalled, or when an observer says so.
    Ctrl-C raises `Interrupted`, a `KeyboardInterrupt` whose `so_far` is the result.

    Parameters
    ----------
    population_size : int
        The total over all demes.
    max_generations, max_evaluations, max_time : optional
        Limits, the last in seconds. With none of them the limit is 1,000 generations.
    seed : int, optional
        The same seed gives the same result for any `n_jobs`, unless time or Ctrl-C ends the run.
    n_jobs : int, optional
        Cores to use: None is one, -1 all. Unless a plugin owns `map`, demes and dear fitness
        are spread over local processes, or over the pool that the program runs on.
    """
    *_, run = steps(**locals())
    return conclude(run)


SETTINGS = tuple(inspect.signature(evolve).parameters)


def steps(
    plugins: Iterable[object], *, seed: int | None = None, n_jobs: int | None = None, **limits: Any
) -> Generator[Run, None, None]:
    """Yield the `Run` after its first population and after each epoch. The settings are `evolve`'s.

    Only the last has a `stop_reason`, and setting one ends the run. `Result.of(run)` gives the
    result at any step.
    """
    for name in limits:
        check_name("setting", name, SETTINGS)
    if seed is not None:
        check_number("seed", seed, 0, whole=True)
    algorithm = Algorithm(list(plugins), n_jobs=count_jobs(n_jobs), **limits)
    return _loop(Run(algorithm, seed, np.random.default_rng(seed)))


def _loop(run: Run) -> Generator[Run, None, None]:
    algorithm = run.algorithm
    interval = algorithm.declared("migrate", "interval", 1)
    try:
        algorithm.hook.evomed_start(run=run)
        if not run.demes:
            _initialise(run)
        while not _observe(run):
            yield run
            if run.stop_reason:
                continue
            generations_left = (algorithm.max_generations or math.inf) - run.generation
            active = [deme for deme in run.demes if deme.active]
            run_epoch(run, active, int(min(interval - run.generation % interval, generations_left)))
            # Not if `max_generations` cut the epoch short, so that a longer run is the same.
            due = run.generation % interval == 0 or not any(deme.active for deme in run.demes)
            if due and "migrate" in algorithm.owners and not run.stop_reason:
                run.demes = list(algorithm.hook.evomed_migrate(demes=run.demes, run=run))
    except (KeyboardInterrupt, GeneratorExit) as cause:
        if len(run.best):
            run.stop_reason = "interrupted"
            algorithm.hook.evomed_observe(run=run)
        if isinstance(cause, GeneratorExit):
            raise
        raise Interrupted(Result.of(run) if len(run.best) else None) from cause
    yield run


def conclude(run: Run) -> Result:
    """The result of a run that has ended, unless it found nothing to call best."""
    result = Result.of(run)
    if not result.feasible:
        least = f"the least violation is {result.winner.violation[0]:.6g}"
        warnings.warn(f"no individual was feasible; {least}", RuntimeWarning, stacklevel=3)
    elif run.evaluations >= run.algorithm.population_size:
        cost = Batch.concat([run.best, result.population]).cost
        if np.isposinf(cost).all(axis=0).any():
            name = name_of(run.algorithm.owners["evaluate"])
            raise EvomedError(f"{name} gave NaN or the worst infinity for every individual")
    return result


def _initialise(run: Run) -> None:
    algorithm = run.algorithm
    plans = algorithm.hook.evomed_setup(algorithm=algorithm) or [(algorithm.population_size, {})]
    if (total := sum(size for size, _ in plans)) != algorithm.population_size:
        raise CompositionError(
            f"{name_of(algorithm.owners['setup'])} set up demes of {total} individuals in all, "
            f"but population_size is {algorithm.population_size}"
        )
    generators = run.rng.spawn(len(plans))
    run.demes = [
        Deme(size, rng, state=dict(state))
        for (size, state), rng in zip(plans, generators, strict=True)
    ]
    run_epoch(run, [deme for deme in run.demes if deme.size], generations=1)


def _observe(run: Run) -> bool:
    """Let the observers look, and tell whether the run is over."""
    algorithm = run.algorithm
    if not run.stop_reason:
        if not any(deme.active for deme in run.demes):
            run.stop_reason = "stalled"
        elif algorithm.max_generations is not None and run.generation >= algorithm.max_generations:
            run.stop_reason = "generations"
        elif run.evaluations >= (algorithm.max_evaluations or math.inf):
            run.stop_reason = "evaluations"
    reasons = algorithm.hook.evomed_observe(run=run)
    if reasons and not run.stop_reason:
        run.stop_reason = reasons[0]
        algorithm.hook.evomed_observe(run=run)
    return run.stop_reason is not None
