"""The loop: epochs of generations, with migration and observation between them."""

import math
from collections.abc import Iterable

import numpy as np

from evomed.algorithm import DEFAULT_GENERATIONS, Algorithm, count_jobs
from evomed.deme import Deme
from evomed.epoch import Epoch, advance
from evomed.errors import CompositionError, Interrupted, check_number
from evomed.roles import name_of
from evomed.run import Result, Run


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

    The run ends at the first limit, when every deme has stalled, when an observer says so,
    or at Ctrl-C. Each way returns the best individual so far.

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
    if max_generations is None and max_evaluations is None and max_time is None:
        max_generations = DEFAULT_GENERATIONS
    if seed is not None:
        check_number("seed", seed, 0, whole=True)
    limits = max_generations, max_evaluations, max_time
    algorithm = Algorithm(list(plugins), population_size, *limits, count_jobs(n_jobs))
    run = Run(algorithm, seed, np.random.default_rng(seed))
    try:
        algorithm.hook.evomed_start(run=run)
        if not run.demes:
            _found(run)
        while not _observe(run):
            interval = algorithm.declared("migrate", "interval", 1)
            generations_left = (max_generations or math.inf) - run.generation
            active = [deme for deme in run.demes if deme.active]
            _advance(run, active, int(min(interval - run.generation % interval, generations_left)))
            if "migrate" in algorithm.owners and not run.stop_reason and _migration_is_due(run):
                run.demes = list(algorithm.hook.evomed_migrate(demes=run.demes, run=run))
    except KeyboardInterrupt:
        if not len(run.best):
            raise
        run.stop_reason = "interrupted"
        algorithm.hook.evomed_observe(run=run)
    return Result(
        algorithm=algorithm,
        winner=run.chosen if len(run.chosen) else run.best,
        population=run.population,
        demes=run.demes,
        logbook=run.logbook,
        state=run.state,
        n_evaluations=run.evaluations,
        stop_reason=str(run.stop_reason),
    )


def _found(run: Run) -> None:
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
    _advance(run, [deme for deme in run.demes if deme.size], generations=1)


def _advance(run: Run, demes: list[Deme], generations: int) -> None:
    """Run one epoch. Demes share what is left of the evaluations by size, never by timing."""
    algorithm = run.algorithm
    shares = [math.inf] * len(demes)
    if algorithm.max_evaluations is not None:
        left, ends = algorithm.max_evaluations - run.evaluations, np.cumsum([d.size for d in demes])
        shares = np.diff([left * int(end) // int(ends[-1]) for end in ends], prepend=0).tolist()
    deadline = math.inf if algorithm.max_time is None else run.started + algorithm.max_time
    pace = run.scratch.get("seconds_per_child", math.inf)
    epochs = [
        Epoch(deme, generations, share, deadline, pace)
        for deme, share in zip(demes, shares, strict=True)
    ]
    order, done = _longest_first(run, len(epochs)), []
    try:
        done = algorithm.map(advance, [epochs[position] for position in order])
    except Interrupted as interrupt:
        # A simple map plugin lets one task's interruption through as it is.
        if isinstance(interrupt.so_far, list):
            done = interrupt.so_far
        raise
    finally:
        # A worker hands back a copy of its deme.
        for position, epoch in zip(order, done, strict=False):
            epochs[position] = epoch or epochs[position]
        advanced = {deme: epoch.deme for deme, epoch in zip(demes, epochs, strict=True)}
        run.demes = [advanced.get(deme, deme) for deme in run.demes]
        run.account_for(epochs)
    run.scratch["seconds_per_child"] = max(epoch.seconds_per_child for epoch in epochs)
    run.scratch["epoch_seconds"] = [epoch.seconds for epoch in epochs]
    # A deme that has spent its share ends nothing while the others have left some of theirs.
    if run.evaluations >= (algorithm.max_evaluations or math.inf):
        run.stop_reason = "evaluations" if any(e.stop_reason for e in epochs) else None
    elif any(epoch.stop_reason == "time" for epoch in epochs):
        run.stop_reason = "time"


def _longest_first(run: Run, count: int) -> list[int]:
    """The order in which to hand out demes, so that workers end at about the same time."""
    seconds = run.scratch.get("epoch_seconds", ())
    if run.algorithm.workers == 1 or len(seconds) != count:
        return list(range(count))
    return sorted(range(count), key=seconds.__getitem__, reverse=True)


def _migration_is_due(run: Run) -> bool:
    """Not after an epoch that `max_generations` cut short, so that a longer run is the same."""
    interval = run.algorithm.declared("migrate", "interval", 1)
    return run.generation % interval == 0 or not any(deme.active for deme in run.demes)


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
