"""Deciding what a column is: numbers, categories, or something that must not be learned from."""

import re
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.tables.columns import (
    MOST_CATEGORIES,
    CategoryColumn,
    Cells,
    Column,
    NumberColumn,
    check_cell_types,
    holds_numbers,
    read_numbers,
)

EMPTY, CONSTANT = "is empty", "never varies"
DATES, IDENTIFIERS = "holds dates", "looks like an identifier or free text"

# With fewer distinct values than this, nothing is taken for an identifier by its values alone.
FEW = 20
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uid|uuid|mrn|identifier)( .*)?|unnamed \d+|index|seqn"
    r"|(patient|pat|subject|participant|case|record|sample|study|row)( code)? ?(id|no|nr|number)?"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\d{{1,2}}\2\d{{1,4}}|\d{{1,2}}\.?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH}\.? \d{{1,2}},? \d{{4}})([ t].*)?"
)


def learn_column(
    name: str,
    position: int,
    series: pd.Series,
    missing: tuple[str, ...],
    *,
    categorical: bool,
    named: bool,
) -> Column | str:
    """The column as learned from its training cells, or the reason to leave it out.

    `named` tells whether the name is the user's own, as opposed to one such as "x0".
    """
    check_cell_types(name, series)
    known: dict[str, Any] = {"name": name, "position": position, "missing": missing}
    if series.dtype.kind in "Mm" and not categorical:
        return DATES
    if categorical or not holds_numbers(series):
        cells = Cells(series, missing)
        tally = cells.tally()
        if not tally:
            return EMPTY
        if not categorical:
            if 2 * sum(bool(_DATE.fullmatch(key)) for key in tally) > len(tally):
                return DATES
            if _has_identifier_name(name) and _is_diverse(len(tally), len(series)):
                return IDENTIFIERS
        if categorical or series.dtype == "category" or not cells.are_mostly_numbers():
            if not categorical and len(tally) > max(FEW, cells.counts[cells.keys != ""].sum() / 2):
                return IDENTIFIERS
            return _category_column(tally, had_blanks="" in cells.keys, **known)
    values = read_numbers(name, series, missing)
    filled = values[~np.isnan(values)]
    if not len(filled):
        return EMPTY
    low, high = float(filled.min()), float(filled.max())
    if low == high:
        return CONSTANT
    if named and _are_serial_numbers(name, filled):
        return IDENTIFIERS
    had_blanks = len(filled) < len(values)
    return NumberColumn(
        fill=float(f"{np.median(filled):.12g}"), low=low, high=high, had_blanks=had_blanks, **known
    )


def _category_column(tally: dict[str, tuple[str, int]], **known: Any) -> CategoryColumn | str:
    if len(tally) > MOST_CATEGORIES:
        raise EvomedError(
            f"column {known['name']!r} has {len(tally):,} categories; "
            f"the limit is {MOST_CATEGORIES:,}"
        )
    if len(tally) == 1:
        return CONSTANT
    commonest, _ = max(tally.values(), key=lambda entry: entry[1])
    return CategoryColumn(fill=commonest, categories=tuple(n for n, _ in tally.values()), **known)


def _has_identifier_name(name: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return bool(_IDENTIFIER_NAME.fullmatch(" ".join(words)))


def _is_diverse(distinct: int, rows: int) -> bool:
    return distinct > min(FEW, rows / 4) and distinct > 2


def _are_serial_numbers(name: str, values: Array) -> bool:
    if (values != np.round(values)).any():
        return False
    if _has_identifier_name(name):
        return _is_diverse(len(np.unique(values)), len(values))
    # Row numbers, even after a split has taken some: a measurement would repeat a value.
    dense = len(values) > 3 * FEW and np.ptp(values) < 2 * len(values)
    return bool(dense and len(np.unique(values)) == len(values))
