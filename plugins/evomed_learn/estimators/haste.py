"""Doing with less when `max_time` is short."""

from collections.abc import Iterator

from evomed.algorithm import count_jobs
from evomed_learn.estimators.search import Search
from evomed_learn.notices import notify

# An SVM's time grows with about the square of its rows, and Mercer's test with their cube.
GROWTH_EXPONENT = 2.5
# A time foretells that of up to this many times the rows, and a small gain is not worth a try.
LONGEST_STEP, SHORTEST_STEP = 4.0, 1.25
# A step on the way has at most this share of the goal's rows, which leaves that most of the time.
STEP_BETWEEN = 0.4
# A worker process takes seconds to start, which cannot be cut short.
MIN_SECONDS_FOR_WORKERS = 10


def note_haste(search: Search, consequence: str = "") -> None:
    """Record that the time limit has shaped the fit, and say how."""
    search.stop_reasons.append("time")
    # A fit with more time could not go on from what follows.
    search.checkpoint = None
    if consequence:
        notify(f"max_time is short, so {consequence}")


def spare_workers(search: Search) -> None:
    """Stay in this process if others could not repay their start."""
    if count_jobs(search.n_jobs) > 1 and search.seconds_left < MIN_SECONDS_FOR_WORKERS:
        search.n_jobs = None


def growing_sizes(
    search: Search, first: int, total: int, exponent: float = GROWTH_EXPONENT, share: float = 1.0
) -> Iterator[int]:
    """Ever more rows to train on, for as long as the last training's time promises another.

    A training's time grows with the rows to this `exponent`, and it may take this `share` of
    the time that is left. Without a time limit, all rows come at once.
    """
    size = total if search.max_time is None else min(first, total)
    while True:
        before = search.seconds_left
        yield size
        if size == total:
            return
        left = search.seconds_left
        tries = share * left / max(before - left, 1e-6)
        affordable = min(total, size * tries ** (1 / exponent))
        if affordable < min(total, SHORTEST_STEP * size):
            return
        if affordable > LONGEST_STEP * size:
            affordable = min(LONGEST_STEP * size, STEP_BETWEEN * affordable)
        size = int(affordable)
