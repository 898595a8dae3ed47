"""The program that starts and ends the workers of one host.

It takes orders on standard input and reports on standard output, one JSON list a line. When its
input ends, so does everything that it started. It imports the libraries once and forks each
worker, so at the top it needs only the standard library.
"""

import gc
import importlib
import json
import mmap
import multiprocessing
import os
import select
import signal
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

# A login script may write to standard output too.
MARK = b"evomed-agent "
HEARTBEAT_SECONDS = 0.5
# Their objects travel as pickles, or their arithmetic shapes a result.
LIBRARIES = ("cloudpickle", "deap", "numba", "numpy", "pandas", "scikit-learn", "scipy", "scoop")


def line_of(*message: object) -> bytes:
    return MARK + json.dumps(message).encode() + b"\n"


class Lines:
    """The messages that arrive on a pipe."""

    def __init__(self, pipe: int) -> None:
        self.pipe, self.ended, self._rest = pipe, False, b""
        os.set_blocking(pipe, False)

    def raw(self) -> list[bytes]:
        """The lines that are whole by now."""
        with suppress(BlockingIOError):
            chunk = os.read(self.pipe, 2**20)
            self.ended = not chunk
            self._rest += chunk or b"\n"
        *lines, self._rest = self._rest.split(b"\n")
        return [line for line in lines if line]

    def messages(self) -> list[list[Any]]:
        return [
            json.loads(line.partition(MARK)[2])
            for line in self.raw()
            if line.endswith(b"]") and MARK in line
        ]


@cache
def versions() -> dict[str, str]:
    """What must be the same on every host."""
    plugins = (point.dist for point in metadata.entry_points(group="evomed") if point.dist)
    packages = [*plugins, *map(metadata.distribution, LIBRARIES)]
    python = "{}.{}".format(*sys.version_info)
    return {"Python": python} | {package.name: package.version for package in packages}


class _Agent:
    def __init__(self) -> None:
        self.orders, self.reports = Lines(os.dup(0)), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.workers: dict[str, Any] = {}
        self.lifeline, self.held_end = multiprocessing.Pipe(duplex=False)
        # The last call of `map` that was given up, in memory that the workers share.
        self.abandoned = memoryview(mmap.mmap(-1, 8)).cast("q")

    def report(self, *message: object) -> None:
        with suppress(OSError):
            os.write(self.reports, line_of(*message))

    def serve(self) -> None:
        # From a timer, so that slow imports are not taken for a lost host. Forks do not inherit it.
        signal.signal(signal.SIGALRM, lambda *_: self.report("heartbeat"))
        signal.setitimer(signal.ITIMER_REAL, HEARTBEAT_SECONDS, HEARTBEAT_SECONDS)
        while not self.orders.ended:
            select.select([self.orders.pipe], [], [], 0.1)
            for order, *arguments in self.orders.messages():
                getattr(self, f"on_{order}")(*arguments)
            for name, worker in list(self.workers.items()):
                if worker.exitcode is not None:
                    self.report("died", name, self.workers.pop(name).exitcode)

    def on_limit(self, threads: list[str]) -> None:
        for name in threads:
            os.environ.setdefault(name, "1")

    def on_check(self, tunnel: str) -> None:
        from joblib import cpu_count

        self.report("facts", versions(), cpu_count(), os.access(tunnel, os.W_OK))

    def on_setup(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        with suppress(OSError):
            os.chdir(setup["folder"])
        sys.path[:0] = setup["paths"]
        importlib.import_module("evomed_plugins.backends.cluster.work")

    def on_import(self, modules: list[str]) -> None:
        for module in modules:
            # Only a head start. A task that needs the module will report what is wrong with it.
            with suppress(Exception):
                importlib.import_module(module)

    def on_start(self, name: str) -> None:
        from evomed_plugins.backends.cluster.work import serve

        def work() -> None:
            os.close(self.orders.pipe)
            os.close(self.reports)
            self.held_end.close()
            serve(name, self.setup, self.lifeline, self.abandoned)

        # Or each worker's collector would walk, and so copy, all that has been imported.
        gc.freeze()
        self.workers[name] = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        self.workers[name].start()

    def on_end(self, name: str) -> None:
        if worker := self.workers.pop(name, None):
            worker.kill()
            worker.join()

    def on_abandon(self, call: int) -> None:
        self.abandoned[0] = call
        for worker in self.workers.values():
            with suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGUSR1)


def main() -> None:
    # A group of our own, which also holds whatever the tasks start.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    agent = _Agent()
    try:
        agent.serve()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        for name in list(agent.workers):
            agent.on_end(name)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(os.getpid(), signal.SIGTERM)
        os._exit(0)


if __name__ == "__main__":
    main()
