"""Tasks on this machine's cores."""

import _thread
import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from evomed import EvomedError, Run, check_number, hookimpl
from evomed.algorithm import count_jobs, map_here
from evomed_plugins.backends.executor import ExecutorPool
from evomed_plugins.backends.scoop_map import ScoopPool, running_pool
from evomed_plugins.backends.tasks import THREAD_LIMITS, in_task, when_closed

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
        if count <= 1 or in_task() or multiprocessing.current_process().daemon:
            return map_here(function, shared, tasks)
        try:
            return _pool.of(count).map(function, shared, tasks, _pool.interrupter.close)
        except BaseException as error:
            _pool.close()
            if isinstance(error, BrokenExecutor):
                codes = "".join(re.findall(r" \{.*\}", str(error)))
                raise EvomedError(
                    f"a worker process died{codes}; it may have crashed or run out of memory. "
                    "With n_jobs=1 the work runs in this process"
                ) from error
            raise

    @hookimpl
    def evomed_map(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any], n_jobs: int
    ) -> list[T]:
        return self.map(function, shared, tasks, n_jobs)

    @hookimpl
    def evomed_observe(self, run: Run) -> None:
        if run.stop_reason == "interrupted":
            _pool.close()


def default_map(n_jobs: int) -> object:
    """The map plugin of a run that names none: the program's pool, else local cores."""
    if in_task():
        return LocalCores(1)
    return ScoopPool() if running_pool() else LocalCores(n_jobs)


class _Pool(threading.local):
    """One executor a thread, so that one's error ends no other's workers. A fork makes its own."""

    owner, size = 0, 0

    def of(self, count: int) -> ExecutorPool:
        if self.owner != os.getpid() or self.size < count:
            # Slow to import. Its processes neither fork nor run the main script again.
            from joblib.externals.loky import ProcessPoolExecutor

            self.close()
            ends = zip(*(multiprocessing.Pipe(duplex=False) for _ in range(2)), strict=True)
            theirs, (self.lifeline, self.interrupter) = ends
            env = {name: os.environ.get(name, "1") for name in THREAD_LIMITS}
            self.executor = ProcessPoolExecutor(
                count, timeout=IDLE_SECONDS, initializer=_prepare, initargs=theirs, env=env
            )
            self.owner, self.size = os.getpid(), count
        return ExecutorPool(self.executor, count)

    def close(self) -> None:
        if self.owner == os.getpid():
            self.executor.shutdown(kill_workers=True)
        self.owner = 0


_pool = _Pool()


def _prepare(lifeline: Connection, interrupter: Connection) -> None:
    def interrupt(*_: object) -> None:
        # An idle worker would die of it, and loky then drops the others' results.
        if in_task():
            signal.signal(signal.SIGTERM, lambda *_: None)
            raise KeyboardInterrupt

    def insist() -> None:
        # A signal that comes just before a blocking call does not end it.
        while True:
            if os.name == "nt":
                # A real signal would kill the process there.
                _thread.interrupt_main(signal.SIGTERM)
            else:
                os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.05)

    # A terminal's Ctrl-C reaches us as well as the parent, which passes it on: count it once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, interrupt)
    when_closed(lifeline, os._exit, 1)
    when_closed(interrupter, insist)
