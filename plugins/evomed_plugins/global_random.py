"""Reproducible calls into code that draws from the global generators, as DEAP's does."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def global_state() -> object:
    """A value that changes whenever `random` or `numpy.random` is drawn from."""
    _, words, *position = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(words).tobytes(), position


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for a block, and restore both after it. Not thread-safe."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed_globals(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
