"""Deciding what a column is: numbers, categories, or something that must not be learned from."""

import math
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed_learn.io.cells import cell_key, key_number
from evomed_learn.io.spellings import (
    Cells,
    check_cell_types,
    find_twins,
    holds_numbers,
    read_numbers,
)
from evomed_learn.limits import MAX_CATEGORIES
from evomed_learn.notices import listing, notify
from evomed_learn.preprocessing import roles
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn

EMPTY, CONSTANT = "is empty", "never varies"
TICKS = "has one value and empty cells (if an empty cell means no, write that in)"
DATES, IDENTIFIERS = "holds dates", "looks like an identifier or free text"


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
        if not cells.common:
            return EMPTY
        if categorical:
            return _category_column(cells, **known)
        if roles.texts_are_dates(cells):
            return DATES
        words = {key for key in cells.common if math.isnan(key_number(key))}
        if words and roles.texts_identify(name, cells):
            return IDENTIFIERS
        if series.dtype == "category" or not cells.are_mostly_numbers():
            if cells.n_distinct > max(roles.FEW, cells.n_filled / 2):
                return IDENTIFIERS
            if 0 < len(words) < len(cells.common) and series.dtype != "category":
                spelt = listing(text for key, (text, _) in cells.tally().items() if key in words)
                notify(f"column {name!r} has numbers beside {spelt}; took all as categories")
            return _category_column(cells, **known)
    return _number_column(read_numbers(name, series, missing), named=named, **known)


def _number_column(values: Any, *, named: bool, **known: Any) -> NumberColumn | str:
    name, filled = known["name"], values[~np.isnan(values)]
    if not len(filled):
        return EMPTY
    low, high, had_missing = float(filled.min()), float(filled.max()), len(filled) < len(values)
    if low == high:
        return TICKS if had_missing else CONSTANT
    if named and roles.numbers_identify(name, filled):
        return IDENTIFIERS
    if named and roles.numbers_are_dates(name, filled):
        return DATES
    if named and roles.numbers_may_identify(filled):
        notify(
            f"column {name!r} is used as a measurement, though its values look like ids or dates"
        )
    return NumberColumn(
        fill=float(f"{np.median(filled):.12g}"),
        low=low,
        high=high,
        least=float(filled[filled > 0].min()) if low >= 0 else 0.0,
        had_missing=had_missing,
        **known,
    )


def _category_column(cells: Cells, **known: Any) -> CategoryColumn | str:
    twins = find_twins(cells.spellings)
    cells.keep_apart(twins)
    name, tally, had_missing = known["name"], cells.tally(), "" in cells.keys
    if len(tally) > MAX_CATEGORIES:
        raise EvomedError(
            f"column {name!r} has {len(tally):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}; merge the rare ones, or drop the column"
        )
    if len(tally) == 1:
        return TICKS if had_missing else CONSTANT
    if twins and (alike := [key for key in tally if cell_key(key) in twins]):
        notify(f"column {name!r} has codes that are equal as numbers; kept {listing(alike)} apart")
    commonest, _ = max(tally.values(), key=lambda entry: entry[1])
    categories = tuple(spelling for spelling, _ in tally.values())
    return CategoryColumn(fill=commonest, categories=categories, had_missing=had_missing, **known)
