"""Random numbers in kernels: SplitMix64 on a one-element array.

Each child has a seed of its own, so results do not depend on how threads share a batch.
"""

import math

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper

_STEP, _MIX_1, _MIX_2 = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], dtype=np.uint64
)


@helper
def uniform(stream: Array) -> float:
    """A number in [0, 1)."""
    stream[0] += _STEP
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@helper
def below(stream: Array, count: int) -> int:
    """A whole number in [0, count)."""
    return int(uniform(stream) * count)


@helper
def normal(stream: Array) -> float:
    """A standard normal number, by Box and Muller's method."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))
