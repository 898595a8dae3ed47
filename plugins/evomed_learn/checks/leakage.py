"""Target leakage: columns that nearly are the label. They are often filled in after diagnosis."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.io.cells import key_number, key_unit
from evomed_learn.io.spellings import Cells, holds_numbers
from evomed_learn.notices import listing, notify
from evomed_learn.preprocessing.roles import is_identifier
from evomed_learn.preprocessing.schema import (
    as_table,
    column_names,
    missing_by_position,
    named_series,
)

# A column alone must get this share of each class right, on average, on rows held out.
LEAKING_ACCURACY = 0.95
# A yes-or-no trait must be this much commoner in some classes than in the others...
CLEAR_GAP = 0.9
# ...or this much, if it is all but absent from, or universal in, one side.
GAP_FOR_MISSING, GAP_FOR_VALUES, ALL_BUT_NONE = 0.3, 0.7, 0.02
# A finding must pass Fisher's exact test at this level, shared out among the columns.
SIGNIFICANCE = 0.001
MIN_CLASS_ROWS, ROWS_A_CLASS = 8, 2000
# The quantiles of a class around which a column's values are cut into ranges.
ANCHORS = np.linspace(0, 1, 9)


class Leak(NamedTuple):
    """Columns that leak the label alike. The message quotes no cell."""

    columns: tuple[str, ...]
    by: Literal["values", "missingness"]
    message: str


class _Gap(NamedTuple):
    """The classes in which a trait is common, and its share there and elsewhere."""

    classes: tuple[int, ...]
    high: float
    low: float


def find_leaks(table: Any, labels: Any, missing_values: Any = None) -> list[Leak]:
    """The columns that leak the class, by their values or by where they are missing.

    Classes of fewer than 8 rows are ignored, and of large ones 2,000 rows are looked at.
    """
    y, classes = pd.factorize(np.asarray(labels).ravel(), sort=True)
    rng = np.random.default_rng(0)
    large = np.flatnonzero(np.bincount(y[y >= 0]) >= MIN_CLASS_ROWS)
    if len(large) < 2:
        return []
    rows = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:ROWS_A_CLASS] for c in large])
    table, y, classes = as_table(table).iloc[rows], np.searchsorted(large, y[rows]), classes[large]

    leaks: list[Leak] = []
    by_missingness: dict[tuple[int, ...], dict[str, _Gap]] = {}
    p_limit = SIGNIFICANCE / table.shape[1]
    for name, values, ordered in _as_numbers(table, missing_values):
        absent = np.isnan(values)
        if gap := _gap(absent, y, GAP_FOR_MISSING, p_limit):
            by_missingness.setdefault(gap.classes, {})[name] = gap
        if how := _how_values_tell(values[~absent], y[~absent], classes, ordered, p_limit):
            advice = "drop it if it is not known before the diagnosis"
            message = f"column {name!r} shows target leakage: {how}; {advice}"
            leaks.append(Leak((name,), "values", message))
    return leaks + [_missingness_leak(gaps, classes) for gaps in by_missingness.values()]


def mention_leaks(table: pd.DataFrame, labels: Any, missing_values: Any) -> None:
    """`labels` are classes or events, or None for a number."""
    for leak in () if labels is None else find_leaks(table, labels, missing_values):
        notify(leak.message)


def _as_numbers(table: pd.DataFrame, missing_values: Any) -> Iterator[tuple[str, Array, bool]]:
    """Each column's name, its values or category numbers (NaN if missing), and which of both."""
    missing = missing_by_position(missing_values, column_names(table))
    for position, (name, series) in enumerate(named_series(table)):
        codes = missing.get(position, ())
        if series.dtype.kind in "Mm" or is_identifier(name, series):
            continue
        if holds_numbers(series):
            values = series.to_numpy(np.float64, na_value=np.nan)
            absent = np.isin(values, [key_number(key) for key in codes]) | np.isinf(values)
            yield name, np.where(absent, np.nan, values), True
            continue
        cells = Cells(series, codes)
        if len(units := set(map(key_unit, cells.common)) - {""}) <= 1 and None not in units:
            cells = Cells(series, codes, "".join(filter(None, units)))
        ordered = bool((np.isnan(cells.numbers) == (cells.keys == "")).all())
        yield name, cells.numbers[cells.codes] if ordered else cells.number_rows(), ordered


def _gap(trait: Array, y: Array, least: float, p_limit: float) -> _Gap | None:
    """The best split of the classes into those with the trait and those without, if it is clear."""
    if not trait.any():
        return None
    sizes, counts = np.bincount(y), np.bincount(y, trait)
    order = [c for c in np.argsort(counts / np.maximum(sizes, 1), kind="stable") if sizes[c]]
    gaps = []
    for cut in range(1, len(order)):
        sides = [(counts[side].sum(), sizes[side].sum()) for side in (order[:cut], order[cut:])]
        low, high = (count / size for count, size in sides)
        pure = min(low, 1 - high) <= ALL_BUT_NONE
        if high - low >= (least if pure else (least + CLEAR_GAP) / 2):
            from scipy.stats import fisher_exact

            cells = [[int(count), int(size - count)] for count, size in sides]
            if fisher_exact(cells).pvalue < p_limit:
                gaps.append(_Gap(tuple(sorted(map(int, order[cut:]))), high, low))
    return max(gaps, key=lambda gap: gap.high - gap.low, default=None)


def _how_values_tell(
    values: Array, y: Array, classes: Array, ordered: bool, p_limit: float
) -> str | None:
    if np.bincount(y, minlength=len(classes)).min() >= MIN_CLASS_ROWS:
        guessed, sizes = _guesses(values, y, ordered), np.bincount(y)
        accuracy = np.mean(np.bincount(y, guessed == y) / sizes)
        if accuracy >= LEAKING_ACCURACY and _beats_chance(guessed, y, sizes.argmin(), p_limit):
            return f"alone it has a balanced accuracy of {accuracy:.0%} on rows held out"
    is_binary = len(pd.unique(values)) == 2
    if is_binary and (gap := _gap(values == values.max(), y, GAP_FOR_VALUES, p_limit)):
        return f"one of its two values is {_shares([gap], classes)}"
    return None


def _beats_chance(guessed: Array, y: Array, rarest: Any, p_limit: float) -> bool:
    return _gap(guessed == rarest, (y == rarest).astype(int), 0, p_limit) is not None


def _guesses(values: Array, y: Array, ordered: bool) -> Array:
    """Learn the likeliest class of each range or category from half the rows; guess the others."""
    n_classes, guessed = y.max() + 1, np.empty_like(y)
    for half in 0, 1:
        known = np.arange(len(y)) % 2 == half
        if ordered:
            # Each class places its own anchors, so that a rare one is not lost in a wide range.
            own = (np.sort(values[known & (y == c)]) for c in range(n_classes))
            anchors = np.unique([each[(ANCHORS * (len(each) - 1)).astype(int)] for each in own])
            bins = np.searchsorted(anchors[:-1] / 2 + anchors[1:] / 2, values)
        else:
            bins = values.astype(int)
        counts = np.bincount((bins * n_classes + y)[known], minlength=(bins.max() + 1) * n_classes)
        counts = counts.reshape(-1, n_classes)
        guessed[~known] = (counts / counts.sum(axis=0)).argmax(axis=1)[bins[~known]]
    return guessed


def _missingness_leak(gaps: dict[str, _Gap], classes: Array) -> Leak:
    subject = f"column{'s' * (len(gaps) > 1)} {listing(gaps, 20)}"
    return Leak(
        tuple(gaps),
        "missingness",
        f"the missing values in {subject} show target leakage: a missing value is "
        f"{_shares(list(gaps.values()), classes)}; a model can learn how the data were gathered "
        "instead of the disease",
    )


def _shares(gaps: list[_Gap], classes: Array) -> str:
    high, low = (
        " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))
        for shares in ([gap.high for gap in gaps], [gap.low for gap in gaps])
    )
    named = listing(classes[list(gaps[0].classes)])
    return f"found in {high} of the rows of {named} and in {low} of the others"
