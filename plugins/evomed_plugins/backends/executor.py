"""Tasks on any `concurrent.futures.Executor`."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from evomed import EvomedError, Interrupted, check_number, hookimpl
from evomed_plugins.backends.tasks import GRACE_SECONDS, holds, keep, key_of, pack, perform

# On Windows, Ctrl-C does not end a wait.
SECONDS_BETWEEN_LOOKS = 0.2

T = TypeVar("T")


@dataclass(frozen=True)
class ExecutorPool:
    """Spread tasks over an executor, such as Dask's `client.get_executor()` or an MPI pool.

    Parameters
    ----------
    executor : concurrent.futures.Executor
        It stays open, and lost workers are its own affair.
    workers : int
        How many tasks it runs at once, which executors do not tell.
    """

    executor: Executor
    workers: int
    affects_result = False

    def __post_init__(self) -> None:
        if not callable(getattr(self.executor, "submit", None)):
            raise EvomedError(f"executor must be a concurrent.futures one, not {self.executor!r}")
        check_number("workers", self.workers, 1, whole=True)

    def map(
        self,
        function: Callable[[Any, Any], T],
        shared: Any,
        tasks: Sequence[Any],
        interrupt: Callable[[], None] = lambda: None,
    ) -> list[T]:
        """Return `function(shared, task)` for each task, in order. Ctrl-C calls `interrupt`."""
        key, packed = key_of(shared), b""
        results: list[Any] = [None] * len(tasks)
        waiting = deque(range(len(tasks)))
        running: dict[Future[bytes | None], int] = {}

        def submit(position: int, data: bytes) -> None:
            work = pack((function, tasks[position]))
            running[self.executor.submit(_perform, key, data, work)] = position

        try:
            while waiting or running:
                # No worker can be addressed. But with no task queued, one that is sent again
                # with the shared value goes to the only idle worker: the one that lacked it.
                while waiting and len(running) < self.workers:
                    submit(waiting.popleft(), b"")
                for future in wait(running, SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                    position, reply = running.pop(future), future.result()
                    if reply is None:
                        submit(position, packed := packed or pack(shared))
                    else:
                        keep(results, position, reply)
        except KeyboardInterrupt as cause:
            interrupt()
            for future in wait(running, GRACE_SECONDS).done:
                with suppress(Exception, KeyboardInterrupt):
                    keep(results, running[future], future.result() or b"")
            raise Interrupted(results) from cause
        finally:
            for future in running:
                future.cancel()
        return results

    @hookimpl
    def evomed_map(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Sequence[Any]
    ) -> list[T]:
        return self.map(function, shared, tasks)


def _perform(key: str, data: bytes, work: bytes) -> bytes | None:
    """The task's reply, or None to ask for the shared value."""
    return perform(key, partial(bytes, data), work) if data or holds(key) else None
