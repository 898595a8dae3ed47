"""Newton's method with step halving, for one problem or for many at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evomed import Array

MAX_STEPS, MAX_HALVINGS = 25, 12
# Newton's method leaves about the square of a step's gain, here in nats.
SMALL_GAIN = 0.05


def minimise(
    objective: Callable[[Array], tuple[Any, Any]],
    direction: Callable[[Array, Any], Array],
    start: Array,
    absolute: float = SMALL_GAIN,
    relative: float = 0.0,
) -> Array:
    """The parameters at which a step gains less than these tolerances.

    `objective` gives a value and the scores, from which and the parameters `direction` gives a
    step. For several problems, parameters and values have a first axis for them.
    """
    current, (level, scores) = start, objective(start)
    for _ in range(MAX_STEPS):
        step = direction(current, scores)
        for attempt in range(MAX_HALVINGS + 1):
            reached, scores = objective(current + step)
            # At the minimum, rounding alone can raise the value.
            if not (worse := ~np.less_equal(reached, level + 1e-12 * np.abs(level))).any():
                break
            step[worse] = step[worse] / 2 if attempt < MAX_HALVINGS - 1 else 0
        gained, level, current = level - reached, reached, current + step
        if not np.any(gained >= absolute + relative * level):
            break
    return current
