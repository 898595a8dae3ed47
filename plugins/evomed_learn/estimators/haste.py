"""Working on fewer rows when `max_time` is too short for all of them."""

from collections.abc import Iterator

from evomed_learn.estimators.search import Search
from evomed_learn.notices import notify

# An SVM's time grows with about the square of its rows. The excess is a margin.
GROWTH_EXPONENT = 2.25
# A time foretells that of up to this many times the rows, and a small gain is not worth a try.
LONGEST_STEP, SHORTEST_STEP = 4.0, 1.25


def note_haste(search: Search, consequence: str = "") -> None:
    """Record that the time limit has shaped the fit, and say how."""
    search.stop_reasons.append("time")
    # A fit with more time could not go on from what follows.
    search.checkpoint = None
    if consequence:
        notify(f"max_time is short, so {consequence}")


def growing_sizes(search: Search, first: int, total: int) -> Iterator[int]:
    """Ever more rows to train on, for as long as the last training's time promises another.

    Without a time limit, all rows at once.
    """
    size = total if search.max_time is None else min(first, total)
    while True:
        before = search.seconds_left
        yield size
        if size == total:
            return
        left = search.seconds_left
        affordable = min(total, size * (left / max(before - left, 1e-6)) ** (1 / GROWTH_EXPONENT))
        if affordable < min(total, SHORTEST_STEP * size):
            return
        if affordable > LONGEST_STEP * size:
            # A step between, small enough to leave most of the time to the next.
            affordable = min(LONGEST_STEP * size, affordable / 2.5)
        size = int(affordable)
