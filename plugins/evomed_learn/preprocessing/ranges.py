"""The range of numbers that a column's training values support."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.preprocessing.counts import MIN_PATIENTS, Patients

# A value is wild if it lies so many times the range of the others beyond them.
WILD = 3
# One patient in so many may be left outside the range on either side.
PATIENTS_AN_OUTLIER = 10
FINEST = 1e-300


def learn_range(values: Array, patients: Patients) -> dict[str, Any]:
    """The numbers of a `NumberColumn`, from values that vary and of which none is missing."""
    low, high, tame = _range(values, patients)
    if not tame.all():
        values, patients = values[tame], patients.take(tame)
    middle, at_high = patients.median(values), values == high
    two_valued = bool(low % 1 == high % 1 == 0 and (at_high | (values == low)).all())
    if two_valued and high - low > 1:
        two_valued = bool(patients.by_level(at_high.astype(int), 2).min() >= MIN_PATIENTS)
    if two_valued:
        middle = float(np.average(values, weights=patients.counts))
    step = max(min(high - low, abs(middle) or 1) / 100, FINEST)
    fill = min(max(_rounded(middle, 10 ** math.floor(math.log10(step)), round), low), high)
    floor, ceiling = low - (high - low), high + (high - low)
    if values.min() >= 0:
        floor, ceiling = _positive_limits(values, patients, high, ceiling)
    limits = {"floor": float(f"{floor:.6g}"), "ceiling": float(f"{ceiling:.12g}")}
    return {"fill": fill, "low": low, "high": high, "two_valued": two_valued} | limits


def _range(values: Array, patients: Patients) -> tuple[float, float, Array]:
    """From the second lowest patient to the second highest, rounded outwards; and what is tame.

    The extreme patients count only where there are few, or where no others differ.
    """
    (tops, n_patients), bottoms = patients.highest(values), -patients.highest(-values)[0]
    depth = int(np.clip(n_patients // PATIENTS_AN_OUTLIER, 1, MIN_PATIENTS))
    while depth > 1 and tops[depth - 1] <= bottoms[depth - 1]:
        depth -= 1
    top, bottom = tops[depth - 1], bottoms[depth - 1]
    lowest, highest = bottom - WILD * (top - bottom), top + WILD * (top - bottom)
    inner = min(depth, 2) - 1
    low, high = max(bottoms[inner], bottoms[bottoms >= lowest][0]), tops[inner]
    high = min(high, tops[tops <= highest][0])
    ends = []
    for end, extremes, outwards in (low, bottoms, math.floor), (high, tops, math.ceil):
        # Such as the top of a scale, or a limit of detection.
        is_shared = (extremes == end).sum() == MIN_PATIENTS and float(f"{end:.3g}") == end
        # Near zero the steps are finer, so that a positive column stays positive.
        step = round_step(min((high - low) / 10, abs(end) or 1))
        ends.append(float(end) if is_shared else _rounded(end, step, outwards))
    return ends[0], ends[1], (values >= lowest) & (values <= highest)


def _positive_limits(
    values: Array, patients: Patients, high: float, ceiling: float
) -> tuple[float, float]:
    """A wrong unit is a factor, and a skewed column has a long tail, so these go by ratios."""
    values, patients = values[positive := values > 0], patients.take(positive)
    middle, (lowest, n_patients) = patients.median(values), patients.highest(-values)
    least = -lowest[int(n_patients >= 2 * PATIENTS_AN_OUTLIER)]
    ceiling = max(ceiling, plausible_multiple(high, middle))
    # Where values come close to zero, none is too small.
    floor = _rounded(least / 3, round_step(least / 3), math.floor) if 3 * least > middle else 0.0
    return floor, _rounded(ceiling, round_step((ceiling - high) / 10), math.ceil)


def round_step(most: float) -> float:
    """The largest of 1, 2, 5, 10 and so on, and of 0.5, 0.2 and so on, that is at most this."""
    power = 10.0 ** math.floor(math.log10(most := min(max(most, FINEST), 1 / FINEST)))
    return power * (5 if most >= 5 * power else 2 if most >= 2 * power else 1)


def _rounded(value: float, step: float, how: Callable[[float], int]) -> float:
    """A value is left as it is where the step is too fine for a float."""
    if not abs(value) < 1e13 * step or abs(value) < FINEST:
        return float(value)
    return float(f"{how(round(value / step, 9)) * step:.15g}") + 0.0


def plausible_multiple(high: float, middle: float) -> float:
    """How high a positive column may go: half as far again from its median on a log scale."""
    return high * min(max(math.sqrt(high / middle), 1.5), 10)
