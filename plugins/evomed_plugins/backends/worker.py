"""A local worker process, and the handle by which its parent talks to it."""

import os
import pickle
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from evomed import EvomedError

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class WorkerTraceback(Exception):
    """Where in a worker an error arose. It is the `__cause__` of that error in the parent."""


def pack(value: object) -> bytes:
    """Pickle a value, lambdas and the functions of `__main__` included."""
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise EvomedError(f"work for another process must be picklable: {error}") from error


class Worker:
    """One process, which runs one task at a time.

    Attributes
    ----------
    holds : object
        A token for the shared value that the process has.
    """

    def __init__(self) -> None:
        # Slow to import, and a serial run never needs it.
        from joblib.externals.loky.backend.process import LokyProcess

        self.holds: object = None
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        limits = {name: os.environ.get(name, "1") for name in THREAD_LIMITS}
        # Unlike multiprocessing's, loky's processes neither fork nor run the main script again.
        self.process = LokyProcess(target=_serve, args=(theirs, lifeline), daemon=True, env=limits)
        self.process.start()
        theirs.close()
        lifeline.close()

    def send(self, shared: bytes, task: bytes) -> None:
        """Start a task. With no bytes for `shared`, the last one stands."""
        try:
            self.connection.send_bytes(shared)
            self.connection.send_bytes(task)
        except OSError as error:
            raise self._death() from error

    def receive(self) -> Any:
        """Return the task's result, or raise its error."""
        try:
            message = self.connection.recv_bytes()
        except (EOFError, OSError) as error:
            raise self._death() from error
        value, trace = pickle.loads(message)
        if trace:
            raise value from WorkerTraceback(trace)
        return value

    def interrupt(self) -> None:
        self.process.terminate()

    def close(self) -> None:
        self.connection.close()
        self._lifeline.close()
        if self.process.is_alive():
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()

    def _death(self) -> EvomedError:
        self.process.join(1)
        return EvomedError(
            f"a worker process died (exit code {self.process.exitcode}); it may have crashed "
            "or run out of memory. With n_jobs=1 the work runs in this process"
        )


def _serve(connection: Connection, lifeline: Connection) -> None:
    # A terminal's Ctrl-C reaches us as well as the parent, which passes it on: count it once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    shared = None
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            news, work = connection.recv_bytes(), connection.recv_bytes()
            try:
                shared = pickle.loads(news) if news else shared
                function, task = pickle.loads(work)
                reply = pack((function(shared, task), None))
            except BaseException as error:
                reply = _report(error)
            connection.send_bytes(reply)


def _report(error: BaseException) -> bytes:
    trace = "\n" + "".join(traceback.format_exception(error))
    try:
        report = pack((error, trace))
        pickle.loads(report)
    except Exception:
        return pack((RuntimeError(repr(error)), trace))
    return report


def _exit_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
