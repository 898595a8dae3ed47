"""A local worker process, and the handle by which its parent talks to it."""

import os
import signal
import threading
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from evomed import EvomedError
from evomed_plugins.backends.tasks import perform

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Worker:
    """One process, which runs one task at a time.

    Attributes
    ----------
    holds : str
        The key of the shared value that the process has.
    """

    def __init__(self) -> None:
        # Slow to import, and a serial run never needs it.
        from joblib.externals.loky.backend.process import LokyProcess

        self.holds = ""
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        limits = {name: os.environ.get(name, "1") for name in THREAD_LIMITS}
        # Unlike multiprocessing's, loky's processes neither fork nor run the main script again.
        self.process = LokyProcess(target=_serve, args=(theirs, lifeline), daemon=True, env=limits)
        self.process.start()
        theirs.close()
        lifeline.close()

    def send(self, key: str, shared: bytes, work: bytes) -> None:
        """Start a task. The shared value goes along unless the process holds it."""
        try:
            for part in key.encode(), b"" if key == self.holds else shared, work:
                self.connection.send_bytes(part)
        except OSError as error:
            raise self._death() from error
        self.holds = key

    def receive(self) -> bytes:
        try:
            return self.connection.recv_bytes()
        except (EOFError, OSError) as error:
            raise self._death() from error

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
    exit_with_parent(lifeline)
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            key, shared, work = (connection.recv_bytes() for _ in range(3))
            connection.send_bytes(perform(key.decode(), partial(bytes, shared), work))


def exit_with_parent(lifeline: Connection) -> None:
    """End this process when the other end of the pipe is closed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
