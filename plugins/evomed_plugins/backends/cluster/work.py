"""A worker of our pool, from its fork to its tasks."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

import numpy as np

from evomed_plugins.backends import home, tasks
from evomed_plugins.backends.cluster import scoop_internals as scoop

# In the launcher: the shared value that workers may fetch, by its key.
shared_values: dict[str, bytes] = {}


class _Queue(scoop.WorkerQueue):
    """Also interrupts the task of a call of `map` that has been abandoned."""

    abandoned: memoryview
    call: int | None = None

    def interrupt(self, *_: object) -> None:
        if self.call is not None and self.call <= self.abandoned[0]:
            self.call, self.interrupted = None, True
            raise KeyboardInterrupt

    @contextmanager
    def working_for(self, call: int) -> Iterator[None]:
        try:
            self.call = call
            if call <= self.abandoned[0]:
                raise KeyboardInterrupt
            yield
        finally:
            self.call = None


_queue: _Queue


def serve(name: str, setup: dict[str, Any], lifeline: Connection, abandoned: memoryview) -> None:
    global _queue
    tasks.when_closed(lifeline, os._exit, 1)
    # Forks would all draw the same numbers.
    np.random.seed()  # noqa: NPY002
    sys.stdout = sys.stderr
    if setup["script"]:
        _stand_in_for_script(*setup["script"])
    _queue = scoop.join(_Queue, name, setup["address"], scoop.Keys(**setup["keys"]), setup["size"])
    _queue.abandoned, home.relay = abandoned, _queue.socket.call
    signal.signal(signal.SIGUSR1, _queue.interrupt)
    scoop.run_tasks()


def perform(call: int, key: str, work: bytes) -> bytes:
    fetch = partial(home.at_home, _shared_value, key)
    return tasks.perform(key, fetch, work, partial(_queue.working_for, call))


def _shared_value(key: str) -> bytes:
    return shared_values[key]


def _stand_in_for_script(argv: list[str], source: str) -> None:
    """Import the launched script once a task names something of it.

    Only a script's own calls of `scoop.futures` do, since our tasks carry their code.
    """

    @cache
    def script() -> ModuleType:
        # SCOOP's origin knows its script by this name too.
        module = sys.modules["SCOOP_WORKER"] = ModuleType("SCOOP_WORKER")
        module.__file__, sys.argv = argv[0], argv
        try:
            exec(compile(source, argv[0], "exec"), vars(module))  # noqa: S102
        except Exception as error:
            raise ImportError(
                f"a worker could not import {argv[0]}: {error!r}. A script that calls "
                'scoop.futures itself must do so under `if __name__ == "__main__"`'
            ) from error
        return module

    def look_up(name: str) -> Any:
        if name.startswith("__") or tasks.in_task():
            raise AttributeError(name)
        return getattr(script(), name)

    sys.modules["__main__"] = ModuleType("__main__")
    vars(sys.modules["__main__"])["__getattr__"] = look_up
