"""How a task and its outcome travel, whichever plugin owns `map`."""

import io
import pickle
import threading
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
from deap import creator

from evomed import Algorithm, EvomedError, Interrupted
from evomed_plugins.global_random import GLOBAL_GENERATORS

# How long after Ctrl-C a task may take to hand in what it has.
GRACE_SECONDS = 2
THREAD_LIMITS = [
    f"{name}_THREADS" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
]


class WorkerTraceback(Exception):
    """Where in a worker an error arose. It is the `__cause__` of that error in the parent."""


class _WorkerState(threading.local):
    """What a worker keeps between tasks. An executor's worker may be a thread."""

    key: str | None = None
    shared: Any = None
    busy = False


_worker = _WorkerState()
_keys: WeakKeyDictionary[Algorithm, str] = WeakKeyDictionary()
_classes: dict[str, type] = {}
_class_names: dict[type, str] = {}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A copy, as in `partial(random.randint, 0, 1)`, would miss the run's seeds.
        for number, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:
                return _global_generator, (number,)
        if not isinstance(value, creator.MetaCreator):
            return super().reducer_override(value)
        # DEAP would make such a class anew each time that it arrives, and then fail to pickle it.
        if (name := _class_names.get(value)) is None:
            _classes[name := _class_names.setdefault(value, uuid.uuid4().hex)] = value
        return _created_class, (name, *value.reduce_args)


def _global_generator(number: int) -> object:
    return GLOBAL_GENERATORS[number]


def _created_class(name: str, *arguments: Any) -> type:
    if name not in _classes:
        _classes[name] = creator.meta_create(*arguments)
        _class_names[_classes[name]] = name
    return _classes[name]


def pack(value: object) -> bytes:
    """Pickle a value, lambdas and the functions of `__main__` included."""
    try:
        _Pickler(out := io.BytesIO()).dump(value)
        return out.getvalue()
    except Exception as error:
        raise EvomedError(f"work for another process must be picklable: {error}") from error


def key_of(shared: object) -> str:
    """A name for a shared value. An algorithm never changes, so it keeps its name."""
    key = uuid.uuid4().hex
    return _keys.setdefault(shared, key) if isinstance(shared, Algorithm) else key


def holds(key: str) -> bool:
    return _worker.key == key


def in_task() -> bool:
    return _worker.busy


@contextmanager
def _busy() -> Iterator[None]:
    before, _worker.busy = _worker.busy, True
    try:
        yield
    finally:
        _worker.busy = before


def perform(
    key: str,
    fetch: Callable[[], bytes],
    work: bytes,
    around: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> bytes:
    """Run a packed function and task, fetching the shared value if it is new. Never raises."""
    try:
        with _busy(), around():
            if not holds(key):
                _worker.key = _worker.shared = None
                _worker.shared, _worker.key = pickle.loads(fetch()), key
            function, task = pickle.loads(work)
            value = function(_worker.shared, task)
        return success(value)
    except BaseException as error:
        return failure(error)


def success(value: object) -> bytes:
    return pack((value, None))


def failure(error: BaseException) -> bytes:
    trace = "\n" + "".join(traceback.format_exception(error))
    try:
        report = pack((error, trace))
        pickle.loads(report)
    except Exception:
        return pack((RuntimeError(repr(error)), trace))
    return report


def outcome(reply: bytes) -> Any:
    """Return the value of a `success`, or raise the error of a `failure`."""
    value, trace = pickle.loads(reply)
    if trace:
        raise value from WorkerTraceback(trace)
    return value


def keep(results: list[Any], position: int, reply: bytes) -> None:
    """Enter a task's result or raise its error. An interrupted task does both."""
    try:
        results[position] = outcome(reply)
    except Interrupted as interrupt:
        results[position] = interrupt.so_far
        raise


def when_closed(pipe: Connection, action: Callable[..., object], *arguments: object) -> None:
    """Act, from a thread, once the other end of the pipe is closed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        action(*arguments)

    threading.Thread(target=watch, daemon=True).start()
