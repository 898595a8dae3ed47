"""Reproducible calls into code that draws from the global generators, as DEAP's does."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

GLOBAL_GENERATORS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]
# Work within a turn has a lock of its own, since it may go on in another thread, as `AskTell` does.
_turn = ContextVar("turn", default=threading.RLock())  # noqa: B039


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def next_draws() -> tuple[float, float]:
    """After the same seed, these differ if anything has drawn since. Quicker than the states."""
    return random.random(), np.random.random()  # noqa: NPY002


@contextmanager
def restored_globals() -> Iterator[None]:
    """Restore `random` and `numpy.random` after a block. Threads take turns at it."""
    with _turn.get():
        python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
        if "key" in (words := numpy_state["state"]):
            # numpy sets the words one by one, three times faster from a list.
            words["key"] = words["key"].tolist()
        outer = _turn.set(threading.RLock())
        try:
            yield
        finally:
            _turn.reset(outer)
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """The same, and seed both for the block."""
    with restored_globals():
        seed_globals(seed)
        yield
