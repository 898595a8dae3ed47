"""Sharing a batch among threads, for kernels that release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

# Waking a thread takes about a tenth of this.
MIN_TASK_SECONDS = 2e-4

T = TypeVar("T")


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="evomed")


def in_threads(work: Callable[[slice], object], count: int, n_jobs: int, seconds: float) -> None:
    """Call `work` on slices that cover `count` rows, each of which takes about `seconds`."""
    threads = max(1, min(n_jobs, count, int(count * seconds / MIN_TASK_SECONDS)))
    if threads == 1:
        work(slice(0, count))
        return
    first, *others = (
        slice(count * i // threads, count * (i + 1) // threads) for i in range(threads)
    )
    futures = [_pool(os.getpid()).submit(work, rows) for rows in others]
    try:
        work(first)
    finally:
        wait(futures)
    for future in futures:
        future.result()


def map_in_threads(
    function: Callable[[Any], T], items: Sequence[Any], n_jobs: int, seconds: float
) -> list[T]:
    """Each item's result, in order. `function` must not start threads of its own."""
    results: list[Any] = [None] * len(items)

    def work(share: slice) -> None:
        results[share] = map(function, items[share])

    in_threads(work, len(items), n_jobs, seconds)
    return results
