"""Learning how a column spells its numbers: its unit, detection limits and missing-value codes."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.io.cells import cell_key, key_unit
from evomed_learn.io.spellings import Cells, holds_numbers, read_numbers
from evomed_learn.notices import listing, notify

_NINES = [10**digits - 1 for digits in range(2, 8)]
_CODES = [
    *(nines - less for nines in _NINES for less in (0, 1, 2)),
    *(nines // 9 * digit for nines in _NINES for digit in (7, 8)),
    *(nines + decimals for nines in _NINES[:4] for decimals in (0.9, 0.99)),
]
SENTINELS = np.array([9, -1, -7, -8, -9, *_CODES, *(-code for code in _CODES)])
# A value in this many rows is no chance extreme.
MIN_REPEATS = 3
# With more values than this, whole numbers are no scale that might begin at -1.
MAX_STEPS = 10


class Measurements(NamedTuple):
    """A column's numbers, and the `missing` and `unit` with which `read_numbers` gives them."""

    values: Array
    missing: tuple[str, ...]
    unit: str


def learn_measurements(name: str, series: pd.Series, missing: tuple[str, ...]) -> Measurements:
    """Declaring the empty text `missing` says that no number of the column is a code."""
    unit, at_limit = "", np.zeros(len(series), bool)
    if holds_numbers(series):
        values = read_numbers(name, series, missing)
    else:
        cells = Cells(series, missing)
        units = np.array([key_unit(key) or "" for key in cells.keys], object)
        rows = Counter(dict(pd.Series(cells.counts).groupby(units).sum()))
        rows[""] -= cells.counts[cells.keys == ""].sum()
        unit = rows.most_common(1)[0][0]
        values = read_numbers(name, series, missing, unit)
        limits = np.array([key.startswith(tuple("<>=≤≥")) for key in cells.keys])
        if (at_limit := limits[cells.codes]).any():
            shown = listing(cells.spellings[index] for index in np.flatnonzero(limits))
            notify(f"column {name!r} has {shown} in {at_limit.sum():,} rows; read as the limit")
    if "" not in missing and (codes := find_sentinels(values[~np.isnan(values) & ~at_limit])):
        missing += codes
        before, values = np.isnan(values).sum(), read_numbers(name, series, missing, unit)
        notify(
            f"column {name!r} has {listing(codes)} in {np.isnan(values).sum() - before:,} rows, "
            "apart from all other values; read as missing (if that was measured, pass "
            f"--missing {name + '='!r}, or missing_values={{{name!r}: ''}})"
        )
    if unit:
        _check_bare_numbers(name, values, units[cells.codes] == "", unit)
    return Measurements(values, missing, unit)


def _check_bare_numbers(name: str, values: Array, bare: Array, unit: str) -> None:
    """A unit may be forgotten, but 0.32 among percentages is in another."""
    typed = values[~bare & ~np.isnan(values)]
    beyond = (values < typed.min(initial=np.inf)) | (values > typed.max(initial=-np.inf))
    if (odd := bare & beyond & (values != 0)).any():
        raise EvomedError(
            f"column {name!r} holds numbers in {unit}, but {values[odd.argmax()]:g} in data row "
            f"{odd.argmax() + 1} has no unit and lies outside their range; type its unit"
        )


def find_sentinels(values: Array) -> tuple[str, ...]:
    """The keys of codes such as 999 and -9 that stand apart from all other values."""
    # In float32, in which some files keep 99.9.
    known = SENTINELS.astype(np.float32)
    if not len(values) or not np.isin(_single([values.min(), values.max()]), known).any():
        return ()
    is_code = np.isin(_single(values), known)
    rest = values[~is_code]
    if len(rest) <= MAX_STEPS or np.ptp(rest) == 0:
        return ()
    low, high, spread, steps = rest.min(), rest.max(), 2 * rest.std(), np.unique(rest)
    is_scale = len(steps) <= MAX_STEPS and (np.diff(steps) == 1).all()
    found = []
    for value, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        gap, repeats = max(value - high, low - value), count >= MIN_REPEATS
        if value == 9:
            is_apart = is_scale and repeats and gap > 2
        elif value < 0 <= low:
            is_apart = value < -1 or len(steps) > MAX_STEPS or (is_scale and low > 0)
        else:
            is_apart = gap > high - low or (repeats and gap > spread)
        if is_apart:
            found.append(cell_key(SENTINELS[known == np.float32(value)][0]))
    return tuple(dict.fromkeys(found))


def _single(values: Array | list[float]) -> Array:
    return np.clip(values, -1e38, 1e38).astype(np.float32)
