"""Evaluating a run's finalists afresh, when its fitness is noisy or its cases change."""

import copy
from dataclasses import replace

import numpy as np

from evomed import Batch, Interrupted, Result, Run

# It adds about this share to the run's evaluations.
SHARE = 0.05
MAX_FINALISTS, MAX_REPEATS = 20, 30


def final_evaluation(result: Result, run: Run, noisy: bool) -> Result:
    """The result with its finalists evaluated afresh, as `Result.of` gives it under noise."""
    population, budget = result.population, max(2, int(SHARE * run.evaluations))
    count = min(MAX_FINALISTS, budget // 2) if population.cost.shape[1] == 1 else len(population)
    finalists = Batch.concat([population.best(count), run.best])
    repeats = int(np.clip(budget // (len(finalists) + 1), 1, MAX_REPEATS)) if noisy else 1
    # A copy, so that asking for a result does not change a run that goes on.
    stream = copy.deepcopy(run.rng).bit_generator

    def averaged(some: Batch) -> Batch:
        seeds = stream.random_raw((repeats, len(some)))
        found = [run.algorithm.evaluate(some.genes, each) for each in seeds]
        scores = found[0].only("cost", "violation").columns
        means = {name: np.mean([each[name] for each in found], axis=0) for name in scores}
        return some.replace(**found[0].columns | means)

    try:
        finalists = averaged(finalists)
        # Once more, because the best of the means is lucky too.
        winner = averaged(run.chosen if len(run.chosen) else finalists.best())
    except KeyboardInterrupt as cause:
        raise Interrupted(replace(result, stop_reason="interrupted")) from cause
    return replace(result, winner=winner, finalists=finalists)
