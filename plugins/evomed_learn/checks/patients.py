"""Signs that a table has several rows of one patient, which a split must keep together."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.io.spellings import Cells, check_cell_types, holds_numbers
from evomed_learn.notices import listing, notify, refuse_all
from evomed_learn.preprocessing import roles
from evomed_learn.preprocessing.schema import named_series

# An id that only the other columns reveal is sought in so many rows, and with so many columns.
ROWS_COMPARED, COLUMNS_COMPARED, PAIRS_COMPARED = 50_000, 40, 1000
# In standard errors. It is high, as a wide table gives thousands of comparisons.
CLEAR_DIFFERENCE = 5
# No number speaks with more rows, or those who never smoked would pass for one patient.
ROWS_A_NUMBER = 5
# Rows with the same finding are alike too, but not this many times as alike as any two rows.
TIMES_AS_ALIKE = 10
# Equal rows are copies if chance would put fewer than so many of them into the table.
BY_CHANCE = 0.01


def check_patients(
    table: pd.DataFrame, groups: Any = None, codes: Container[str] = (), labels: Any = None
) -> None:
    refuse_all(parted_patients(table, groups, codes, labels).values())


def parted_patients(
    table: pd.DataFrame, groups: Any, codes: Container[str], labels: Any
) -> dict[str, str]:
    """The ids that repeat though `groups` does not keep their rows together; and what to do."""
    found, hidden = {}, hidden_names(table, labels, codes) if groups is None else []
    own = np.arange(len(table)) if groups is None else np.asarray(groups)
    for name, ids in _ids(table, codes, hidden):
        if groups is not None and not roles.names_a_patient(name):
            continue
        rows = pd.DataFrame({"id": ids, "group": own})[ids >= 0]
        pairs = rows.drop_duplicates()
        if len(parted := pairs[pairs["id"].duplicated()]):
            first, second = rows.index[rows["id"] == parted["id"].iloc[0]][0], parted.index[0]
            found[name] = (
                f"column {name!r} looks like a patient's id, and repeats (as in data row "
                f"{first + 1} and data row {second + 1}). One patient in both training and test "
                f"rows inflates every score; pass --group {name!r} (groups= in Python), "
                f"--drop {name!r} if the rows are independent, or --categorical {name!r} if it "
                "holds findings"
            )
    return found


def find_patients(
    table: pd.DataFrame, labels: Array, codes: Container[str]
) -> tuple[Array | None, list[str]]:
    """For a fit without groups: each row's patient if some have several, and `hidden_names`."""
    mention_hidden_identifiers(table, labels)
    hidden, patients = hidden_names(table, labels, codes), copies_as_patients(table, labels)
    # Of several ids, such as a lesion's and its patient's, the one that joins most rows holds.
    by, fewest = None, len(table) if patients is None else patients.max() + 1
    for name, ids in _ids(table, codes, hidden):
        ids[ids < 0] = ids.max() + 1 + np.arange(np.sum(ids < 0))
        if max(roles.FEW, len(table) / roles.MAX_VISITS) < ids.max() + 1 < fewest:
            by, patients, fewest = name, ids, ids.max() + 1
    if by is not None:
        notify(f"counted rows with the same {by!r} as one patient; to decide that, pass groups=")
    return patients, hidden


def _ids(
    table: pd.DataFrame, codes: Container[str], hidden: Container[str]
) -> Iterator[tuple[str, Array]]:
    """The columns that may identify a patient, numbered from 0, and −1 where they are missing.

    Not among them are declared `codes`, and ids that many share and that say so, as a ward's does.
    """
    for name, series in named_series(table):
        if name not in codes and (name in hidden or roles.is_identifier(name, series)):
            ids, distinct = pd.factorize(
                series if holds_numbers(series) else Cells(series).number_rows()
            )
            if not (
                roles.names_what_patients_share(name) and 10 * len(distinct) < (ids >= 0).sum()
            ):
                yield name, ids


def hidden_names(table: pd.DataFrame, labels: Any, codes: Container[str] = ()) -> list[str]:
    """The columns of text whose equal cells mark rows of one patient, whatever their header.

    Such rows all but agree in the label or in some measurement, as they would in age.
    """
    found, ranks, some = [], None, table.iloc[:ROWS_COMPARED]
    for name, series in named_series(some):
        check_cell_types(name, series)
        if name in codes or series.dtype.kind != "O" or len(series.array.unique()) <= roles.FEW:
            continue
        cells = Cells(series)
        if cells.are_mostly_numbers() or roles.texts_are_dates(cells):
            continue
        ranks = _ranks(table.select_dtypes(["number", "bool"]), labels) if ranks is None else ranks
        # In a random order, as a sorted table would make neighbours alike.
        shuffled = np.random.default_rng(0).permutation(len(cells.keys)).astype(float)
        numbers = np.where(cells.keys == "", np.nan, shuffled[pd.factorize(cells.keys)[0]])
        if _binds_rows(pd.Series(numbers[cells.codes]), ranks, TIMES_AS_ALIKE):
            found.append(name)
    return found


def doubtful_identifiers(table: pd.DataFrame) -> list[str]:
    """The columns whose numbers may be ids, dates or measurements, and whose names do not tell."""
    return [name for name, values in _measurements(table) if roles.numbers_may_identify(values)]


def identifier_problems(names: Iterable[str], kept: Container[str]) -> dict[str, str]:
    """What stops a fit, for columns that may be ids."""
    return {
        name: f"column {name!r} looks like row numbers, ids or dates; name it with --drop, with "
        "--group if it is the patient's id, with --categorical if it holds codes, or with --keep "
        "(keep=) if it is a measurement"
        for name in names
        if name not in kept
    }


def hidden_identifiers(table: pd.DataFrame, labels: Any) -> list[str]:
    """The columns that look like measurements, but whose equal numbers mark rows of one patient."""
    names = [name for name, values in _measurements(table) if _may_number_patients(values)]
    if not names:
        return []
    ranks = _ranks(table, labels)
    return [name for name in names if _binds_rows(table[name].iloc[:ROWS_COMPARED], ranks)]


def mention_hidden_identifiers(table: pd.DataFrame, labels: Any) -> None:
    if hidden := hidden_identifiers(table, labels):
        notify(
            f"rows with the same number in column {listing(hidden)} are alike, as one patient's "
            "are; if it is an id, all results are too good until it is given as the group instead"
        )


def _measurements(table: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    """The columns of whole numbers that a model would learn from, without their missing values."""
    for name, series in table.items():
        if not (isinstance(name, str) and holds_numbers(series)):
            continue
        values = roles.filled_numbers(series)
        if not (len(values) and roles.are_whole(values)):
            continue
        left_out = roles.numbers_identify, roles.numbers_are_dates
        if not any(rule(name, values) for rule in left_out):
            yield name, values


def _may_number_patients(values: Array) -> bool:
    fewest = max(roles.FEW, len(values) / roles.MAX_VISITS)
    return fewest < len(pd.unique(values)) < len(values) and roles.are_spread_evenly(values)


def _ranks(table: pd.DataFrame, labels: Any) -> Array:
    """Of the first columns and the label, each value's rank among those of its column."""
    columns = [series for _, series in table.iloc[:ROWS_COMPARED, :COLUMNS_COMPARED].items()]
    labels = np.zeros(len(table)) if labels is None else np.asarray(labels)
    columns.append(pd.Series(labels.reshape(len(table), -1)[:ROWS_COMPARED, 0]))
    sortable = (each.astype(str) if each.dtype == object else each for each in columns)
    return np.column_stack([pd.factorize(each, sort=True)[0] for each in sortable])


def _binds_rows(series: pd.Series, ranks: Array, times: float = 2) -> bool:
    """Whether rows with the same number are alike in some column, and those of the next are not.

    Patient 17 says nothing about patient 18, whereas an age of 17 is much like one of 18.
    """
    values, rng = series.to_numpy(np.float64, na_value=np.nan), np.random.default_rng(0)
    order = rng.permutation(np.flatnonzero(np.isfinite(values)))
    order = order[values[order].argsort(kind="stable")]
    earlier = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    order = order[earlier < ROWS_A_NUMBER]
    is_same = values[order[1:]] == values[order[:-1]]

    def gaps(rows: Array, others: Array) -> Array:
        some = slice(None, None, 1 + len(rows) // PAIRS_COMPARED)
        return np.asarray(np.abs(ranks[rows[some]] - ranks[others[some]]))

    if min(is_same.sum(), (~is_same).sum()) < roles.FEW:
        return False
    same, next_ = (gaps(order[1:][pairs], order[:-1][pairs]) for pairs in (is_same, ~is_same))
    within, between = same.mean(axis=0), next_.mean(axis=0)
    by_chance = gaps(order, rng.permutation(order)).mean(axis=0)
    error = np.vstack([same, next_]).std(axis=0) * np.sqrt(1 / len(same) + 1 / len(next_))
    is_clear = between - within > CLEAR_DIFFERENCE * error
    return bool((is_clear & (times * within < between) & (2 * between > by_chance)).any())


def mention_copies(table: pd.DataFrame, patients: Array) -> None:
    """Rows that a join or a paste has repeated are tested on after being learned from."""
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    alike = pd.DataFrame({"row": rows, "patient": patients}).drop_duplicates()
    copies = int(alike["row"].duplicated().sum())
    # In a table of few possible rows, patients are alike by chance.
    if 20 * copies > len(rows) and np.log(table.nunique() + 1).sum() > 2 * np.log(len(rows)):
        notify(
            f"{copies:,} of the {len(rows):,} rows repeat another in every column; if they are "
            "copies of one patient, all results are too good until they are removed or grouped"
        )


def copies_as_patients(table: pd.DataFrame, labels: Array) -> Array | None:
    """Each row's patient, if some rows agree in everything and cannot do so by chance."""
    rows, numbers, used = np.arange(len(table)), np.zeros(len(table), np.int64), []
    for name, series in named_series(table):
        # A paste or a join gives each copy a number or a date of its own.
        if series.dtype.kind in "Mm" or roles.is_identifier(name, series):
            continue
        levels = series.array[rows].factorize(use_na_sentinel=False)[0]
        numbers = pd.factorize(numbers * len(rows) + levels)[0]
        is_repeated = np.bincount(numbers)[numbers] > 1
        rows, numbers = rows[is_repeated], numbers[is_repeated]
        used.append(series)
        if not len(rows):
            return None
    log_chance = np.full(len(rows), np.log(len(table)))
    for series in used:
        cells = Cells(series)
        log_chance += np.log(cells.counts[cells.codes[rows]] / len(table))
    is_copy = log_chance < np.log(BY_CHANCE)
    rows, numbers = rows[is_copy], numbers[is_copy]
    # Columns that follow from each other make equal rows likelier, and then their labels differ.
    sets = pd.DataFrame(labels.reshape(len(table), -1)[rows]).groupby(numbers).nunique()
    if not len(rows) or (sets > 1).any(axis=1).mean() > 1 / TIMES_AS_ALIKE:
        return None
    patients = np.arange(len(table))
    patients[rows] = len(table) + numbers
    notify(
        f"{len(rows) - len(sets):,} of the {len(table):,} rows repeat another in every column, "
        "as chance would not; counted the copies as one patient"
    )
    return np.asarray(pd.factorize(patients)[0])
