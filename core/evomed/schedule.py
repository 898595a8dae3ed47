"""Handing an epoch's work out to the demes, and taking it back."""

import math
from itertools import accumulate, pairwise

from evomed.deme import Deme
from evomed.epoch import Epoch, advance
from evomed.errors import Interrupted
from evomed.run import Run


def run_epoch(run: Run, demes: list[Deme], generations: int) -> None:
    """Advance these demes through `map`, and say so if a limit ends the run."""
    algorithm, earlier = run.algorithm, run.scratch.get("epochs", ())
    deadline = math.inf if algorithm.max_time is None else run.started + algorithm.max_time
    # For all that is known at first, one child could take the whole time.
    pace = max((e.seconds_per_child for e in earlier), default=algorithm.max_time or 1.0)
    epochs = [
        Epoch(deme, generations, share, deadline, pace, run.best)
        for deme, share in zip(demes, _shares(run, demes), strict=True)
    ]
    order, done = list(range(len(epochs))), []
    if algorithm.workers > 1 and len(earlier) == len(epochs):
        # The slowest first, so that workers end at about the same time.
        order.sort(key=lambda position: -earlier[position].seconds)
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
        run.record(epochs)
    run.scratch["epochs"], run.told = epochs, []
    # A deme that has spent its share ends nothing while the others have left some of theirs.
    if run.evaluations >= (algorithm.max_evaluations or math.inf):
        run.stop_reason = "evaluations" if any(e.stop_reason for e in epochs) else None
    elif any(epoch.stop_reason == "time" for epoch in epochs):
        run.stop_reason = "time"


def _shares(run: Run, demes: list[Deme]) -> list[float]:
    """Demes share the evaluations that are left by size, never by timing."""
    if run.algorithm.max_evaluations is None:
        return [math.inf] * len(demes)
    left = run.algorithm.max_evaluations - run.evaluations
    ends = list(accumulate((int(deme.size) for deme in demes), initial=0))
    return [left * end // ends[-1] - left * start // ends[-1] for start, end in pairwise(ends)]
