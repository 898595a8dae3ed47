"""Tasks on the SCOOP pool that this program runs on."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from evomed import EvomedError, Interrupted, hookimpl
from evomed_plugins.backends.tasks import GRACE_SECONDS, keep, key_of, pack

if TYPE_CHECKING:
    from evomed_plugins.backends.cluster.pools import Pool

# SCOOP's `as_completed` takes time quadratic in the number of futures.
MAX_FUTURES = 256

T = TypeVar("T")

# SCOOP's state is global, so threads take turns.
_turn = threading.RLock()
_calls = count(1)


def running_pool() -> "Pool | None":
    """The pool on which the caller can start tasks, if any."""
    scoop: Any = sys.modules.get("scoop")
    if not (scoop and scoop.IS_RUNNING and scoop.IS_ORIGIN) or multiprocessing.parent_process():
        return None
    from evomed_plugins.backends.cluster.pools import current_pool

    return current_pool()


def _required_pool() -> "Pool":
    if pool := running_pool():
        return pool
    raise EvomedError(
        "no SCOOP pool is running; start a script with `evomed launch`, "
        "or give the command --workers or --hosts"
    )


@dataclass(frozen=True)
class ScoopPool:
    """Spread tasks over the SCOOP pool of `evomed launch`, `--workers` or `--hosts`.

    `evolve` adds it by itself on such a pool, and under `python -m scoop`. Name it to make a
    run without a pool an error.
    """

    affects_result = False

    @property
    def workers(self) -> int:
        _required_pool()
        return int(sys.modules["scoop"].SIZE)

    def map(self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]) -> list[T]:
        """Return `function(shared, task)` for each task, in order.

        A task's error is raised here. Ctrl-C is passed on to the running tasks, and then raised
        as `Interrupted`. After either the pool can be used again.
        """
        pool = _required_pool()
        with _turn:
            return _spread(pool, function, shared, tasks)

    @hookimpl
    def evomed_start(self) -> None:
        _required_pool()

    @hookimpl
    def evomed_map(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]
    ) -> list[T]:
        return self.map(function, shared, tasks)


def _spread(
    pool: "Pool", function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]
) -> list[T]:
    from evomed_plugins.backends.cluster.scoop_internals import futures

    call, key = next(_calls), key_of(shared)
    if pool.shared_key != key:
        pool.share(key, pack(shared))
    results: list[Any] = [None] * len(tasks)
    positions: dict[Any, int] = {}
    try:
        for position, task in enumerate(tasks):
            positions[futures.submit(pool.perform, call, key, pack((function, task)))] = position
        submitted = list(positions)
        for start in range(0, len(submitted), MAX_FUTURES):
            for future in futures.as_completed(submitted[start : start + MAX_FUTURES]):
                keep(results, positions.pop(future), future.result())
    except BaseException as error:
        pool.abandon(call, list(positions))
        if not isinstance(error, KeyboardInterrupt):
            raise
        deadline = time.monotonic() + GRACE_SECONDS
        for future, position in positions.items():
            with suppress(Exception, KeyboardInterrupt):
                while not future.done() and time.monotonic() < deadline:
                    time.sleep(0.01)
                if future.done():
                    keep(results, position, future.result())
        raise Interrupted(results) from error
    return results
