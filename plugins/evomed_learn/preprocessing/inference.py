"""Deciding what a column is: numbers, categories, or something that must not be learned from."""

import math
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed_learn.io.cells import ANSWERS, TICKS, answers_among, cell_key, key_number, key_unit
from evomed_learn.io.measurements import learn_measurements
from evomed_learn.io.spellings import (
    Cells,
    check_cell_types,
    find_twins,
    holds_numbers,
)
from evomed_learn.limits import MAX_CATEGORIES
from evomed_learn.notices import listing, notify
from evomed_learn.preprocessing import roles
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn
from evomed_learn.preprocessing.counts import MIN_PATIENTS, Patients
from evomed_learn.preprocessing.ranges import learn_range

EMPTY, CONSTANT = "is empty", "never varies"
ONE_VALUE = "has one value and empty cells (if an empty cell means no, write that in)"
DATES, IDENTIFIERS = "holds dates or times", "looks like an identifier or free text"
RARE = f"has no two values that {MIN_PATIENTS} patients share"
# These are nobody's own words, however few patients gave them.
PLAIN_ANSWERS = {spelling for pair in ANSWERS for answer in pair for spelling in answer}


def learn_column(
    name: str,
    position: int,
    series: pd.Series,
    missing: tuple[str, ...],
    patients: Patients,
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
    # 1 or nothing is a tick.
    categorical = categorical or (holds_numbers(series) and _are_ones(series))
    if categorical or not holds_numbers(series):
        cells = Cells(series, missing)
        if patients.counts is not None:
            cells.counts = np.bincount(cells.codes, patients.counts).astype(np.int64)
        if not cells.common:
            return EMPTY
        if categorical or cells.common.keys() <= {*TICKS}:
            return _category_column(cells, patients, **known)
        if roles.texts_are_dates(cells):
            return DATES
        words = {key for key in cells.common if math.isnan(key_number(key))}
        units = set(map(key_unit, words)) - {""}
        if (None in units or len(units) > 1) and roles.texts_identify(name, cells):
            return IDENTIFIERS
        are_levels = series.dtype == "category" or (words and answers_among(cells.common))
        if are_levels or not cells.are_mostly_numbers():
            if cells.n_distinct > max(roles.FEW, cells.n_filled / 2):
                return IDENTIFIERS
            column = _category_column(cells, patients, **known)
            if 0 < len(words) < len(cells.common) and not (are_levels or isinstance(column, str)):
                # Reports repeat notices, so only named levels are quoted.
                spelt = listing(each for each in column.categories if cell_key(each) in words)
                notify(
                    f"column {name!r} has numbers beside {spelt or 'words'}; took all as categories"
                )
            return column
    values, known["missing"], unit = learn_measurements(name, series, missing)
    return _number_column(values, patients, named=named, unit=unit, **known)


def _are_ones(series: pd.Series) -> bool:
    return bool(series.hasnans and (series.dropna() == 1).all())


def _number_column(
    values: Any, patients: Patients, *, named: bool, **known: Any
) -> NumberColumn | str:
    name, filled = known["name"], values[is_filled := ~np.isnan(values)]
    if not len(filled):
        return EMPTY
    low, high, had_missing = float(filled.min()), float(filled.max()), len(filled) < len(values)
    if low == high:
        return ONE_VALUE if had_missing else CONSTANT
    if named and roles.numbers_identify(name, filled):
        return IDENTIFIERS
    if named and roles.numbers_are_dates(name, filled):
        return DATES
    if named and roles.numbers_may_identify(filled):
        notify(
            f"column {name!r} is used as a measurement, though its values look like ids or dates"
        )
    learned = learn_range(filled, patients.take(is_filled))
    column = NumberColumn(had_missing=had_missing, **learned, **known)
    if far := np.count_nonzero(
        (filled < min(column.floor, column.low)) | (filled > column.ceiling)
    ):
        notify(
            f"column {name!r} is far from its other values in {far:,} of the rows; held those to "
            f"the range of {column.low:g} to {column.high:g}"
        )
    return column


def _category_column(cells: Cells, patients: Patients, **known: Any) -> CategoryColumn | str:
    twins = find_twins(cells.spellings)
    cells.keep_apart(twins)
    name = known["name"]
    if ticks := "" in cells.keys and set(cells.keys) <= {"", *TICKS}:
        notify(f"column {name!r} has {listing(cells.common)} or nothing; read as yes or no")
        cells.keys = np.where(cells.keys == "", "no", "yes").astype(object)
        cells.spellings = cells.keys.tolist()
    elif merged := cells.merge_synonyms():
        notify(f"column {name!r} has {listing(merged, 20)}; read as two answers")
    tally, had_missing = cells.tally(), "" in cells.keys
    if len(tally) == 1:
        return ONE_VALUE if had_missing else CONSTANT
    levels = pd.Index([*tally, ""]).get_indexer(pd.Index(cells.keys))[cells.codes]
    sizes = dict(zip(tally, patients.by_level(levels, len(tally) + 1), strict=False))
    named = [key for key in tally if sizes[key] >= MIN_PATIENTS or tally.keys() <= PLAIN_ANSWERS]
    if len(named) > MAX_CATEGORIES:
        raise EvomedError(
            f"column {name!r} has {len(named):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}; merge the rare ones, or drop the column"
        )
    if len(named) < 2:
        return RARE
    if twins and (alike := [key for key in named if cell_key(key) in twins]):
        notify(f"column {name!r} has codes that are equal as numbers; kept {listing(alike)} apart")
    categories, rows = zip(*(tally[key] for key in named), strict=True)
    # One stray cell does not make a third level.
    two_valued = len(named) == 2 and sum(sizes.values()) - sum(sizes[key] for key in named) <= 1
    if len(named) < len(tally):
        notify(
            f"column {name!r} has levels that fewer than {MIN_PATIENTS} patients share "
            f"({len(tally) - len(named):,}); they are not named, and get the average effect"
        )
    return CategoryColumn(
        categories=categories,
        shares=tuple(float(f"{count / sum(rows):.6g}") for count in rows),
        rare=float(f"{1 - sum(rows) / sum(count for _, count in tally.values()):.2g}"),
        two_valued=bool(two_valued),
        ticks=ticks,
        had_missing=had_missing,
        **known,
    )
