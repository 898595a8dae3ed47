"""Tasks on this machine's cores."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import wait
from typing import Any, TypeVar

from evomed import Interrupted, Run, hookimpl
from evomed.algorithm import count_jobs, map_here
from evomed.errors import check_number
from evomed_plugins.backends.tasks import GRACE_SECONDS, keep, key_of, pack
from evomed_plugins.backends.worker import Worker

# Starting a worker costs up to a second of imports, so it waits for the next call.
IDLE_SECONDS = 60

T = TypeVar("T")


@dataclass(frozen=True)
class LocalCores:
    """Spread demes, dear fitness or any other tasks over processes on this machine.

    `evolve` adds it by itself when `n_jobs` is above 1 and there is something to spread.

    Parameters
    ----------
    workers : int, optional
        How many processes; by default `n_jobs`.
    """

    workers: int | None = None
    affects_result = False

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_number("workers", self.workers, 1, whole=True)

    def map(
        self,
        function: Callable[[Any, Any], T],
        shared: Any,
        tasks: Sequence[Any],
        n_jobs: int | None = None,
    ) -> list[T]:
        """Return `function(shared, task)` for each task, in order.

        A task's error, or a worker's death, is raised here. Ctrl-C is passed on to the running
        tasks, and then raised as `Interrupted`. After any of these no worker is left.
        """
        count = min(self.workers or count_jobs(n_jobs), len(tasks))
        # A worker may not have workers of its own.
        if count <= 1 or multiprocessing.current_process().daemon:
            return map_here(function, shared, tasks)
        pool = _pool(os.getpid())
        workers = pool.take(count)
        try:
            results = _spread(function, shared, tasks, workers)
        except BaseException:
            for worker in workers:
                worker.close()
            pool.close()
            raise
        pool.give_back(workers)
        return results

    @hookimpl
    def evomed_map(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any], n_jobs: int
    ) -> list[T]:
        return self.map(function, shared, tasks, n_jobs)

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        if run.stop_reason == "interrupted":
            _pool(os.getpid()).close()


def _spread(
    function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any], workers: list[Worker]
) -> list[T]:
    key = key_of(shared)
    packed = pack(shared) if any(worker.holds != key for worker in workers) else b""
    results: list[Any] = [None] * len(tasks)
    running: dict[Any, tuple[Worker, int]] = {}
    waiting = iter(enumerate(tasks))

    def employ(worker: Worker) -> None:
        for position, task in waiting:
            worker.send(key, packed, pack((function, task)))
            running[worker.connection] = worker, position
            return

    def collect(connection: Any) -> Worker:
        worker, position = running.pop(connection)
        keep(results, position, worker.receive())
        return worker

    try:
        for worker in workers:
            employ(worker)
        while running:
            for connection in wait(list(running)):
                employ(collect(connection))
    except KeyboardInterrupt as interrupt:
        for worker, _ in running.values():
            worker.interrupt()
        deadline = time.monotonic() + GRACE_SECONDS
        for connection in list(running):
            with suppress(Exception, KeyboardInterrupt):
                if connection.poll(max(0, deadline - time.monotonic())):
                    collect(connection)
        raise Interrupted(results) from interrupt
    return results


class _Pool:
    """The idle workers."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._timer = threading.Timer(0, self.close)

    def take(self, count: int) -> list[Worker]:
        with self._lock:
            alive = [worker for worker in self._idle if worker.process.is_alive()]
            taken, self._idle = alive[:count], alive[count:]
        return taken + [Worker() for _ in range(count - len(taken))]

    def give_back(self, workers: list[Worker]) -> None:
        with self._lock:
            self._idle = workers + self._idle
            self._timer.cancel()
            self._timer = threading.Timer(IDLE_SECONDS, self.close)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._timer.cancel()
            while self._idle:
                self._idle.pop().close()


@cache
def _pool(process_id: int) -> _Pool:
    """One pool a process, because a fork must not use its parent's workers."""
    return _Pool()
