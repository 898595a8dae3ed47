"""Columns that say who or when, rather than what was found."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.tables.cells import cell_key
from evomed_learn.tables.columns import Cells, holds_numbers

# With no more distinct values than this, nothing is taken for an identifier by its values alone.
FEW = 20

_SERIAL = "(id|no|nr|nbr|num|number|code|key|name|#)"
_PERSON = "(patient|patienten|pat|pt|subject|subj|participant|person)"
_PATIENT = re.compile(rf"{_PERSON} ?{_SERIAL}( {_SERIAL})?|id {_PERSON}|mrn|seqn|u?subjid")
_EXPLICIT = re.compile(
    rf"(.* )?(id|uid|uuid|mrn|identifier)( {_SERIAL})?|id .*"
    rf"|(case|record|sample|study|visit|hospital|nhs|accession|row|chart|file) ?{_SERIAL}"
)
# These also name findings, such as case or control, and so need many distinct values.
_LIKELY = re.compile(rf"{_PERSON}|case|record|sample|study|[prs]id|(first |last |full |sur)?name")
# And these measurements, such as nitric oxide, and so need the values of a row number.
_COUNTER = re.compile(r"unnamed \d+|index|row|no|nr|#|(lfd|s|sl|sr|serial) (no|nr|number)")
# What many patients share.
_SHARED = re.compile(r"(ward|site|centre|center|clinic|unit|doctor|device|batch|visit|wave).*")
_CODE = re.compile(r"[^\d\s]*[ -]?\d\S*")

_MONTH = "(jan|feb|mar|mär|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez)[a-z]*"
_DATE = re.compile(
    rf"([a-z]+,? )?(\d{{1,4}}([-/.]) ?\d{{1,2}}\3 ?\d{{1,4}}|(19|20)\d\d[-/]\d\d|\d\d?/(19|20)\d\d"
    rf"|(\d{{1,2}}(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- ,./]*\d{{2,4}}"
    rf"|{_MONTH}\.? \d{{1,2}}(st|nd|rd|th)?,? \d{{4}})([ t,].*)?|\d\d?:\d\d(:\d\d| ?[ap]m).*"
    r"|([01]\d|2[0-3]):[0-5]\d"
)
_DATE_NAME = re.compile(r"(.* )?([a-z]*date|[a-z]*datum|dob|datetime|timestamp)( .*)?")


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def _named_as_identifier(name: str, distinct: int, rows: int) -> bool:
    words = _words(name)
    if _PATIENT.fullmatch(words) or _EXPLICIT.fullmatch(words):
        return True
    return bool(_LIKELY.fullmatch(words)) and distinct > max(2, min(FEW / 2, rows / 4))


def texts_identify(name: str, keys: Collection[str], rows: int) -> bool:
    """Whether a column of text, with these distinct cells, is an id by its name or its codes."""
    if _named_as_identifier(name, len(keys), rows):
        return True
    # Such as P001, with up to ten visits each.
    return len(keys) > max(FEW, rows / 10) and all(
        _CODE.fullmatch(key) and re.search(r"[a-z].*\d\d|\d{3}-", key) for key in keys
    )


def numbers_identify(name: str, values: Array) -> bool:
    """Whether numbers are ids. That takes a telling name: any values might be measurements."""
    words = _words(name)
    named = any(each.fullmatch(words) for each in (_PATIENT, _EXPLICIT, _LIKELY, _COUNTER))
    if not (named and _are_whole(values)):
        return False
    distinct = len(np.unique(values))
    if _COUNTER.fullmatch(words):
        return distinct == len(values) and (distinct > FEW or np.ptp(values) < 2 * distinct)
    return _named_as_identifier(name, distinct, len(values))


def numbers_may_identify(values: Array) -> bool:
    """Whether numbers are spread as row numbers, record numbers or a spreadsheet's dates are."""
    if len(values) <= FEW or not _are_whole(values):
        return False
    distinct = len(np.unique(values))
    if distinct == len(values) and np.ptp(values) < (2 if distinct > 3 * FEW else 1) * distinct:
        return True
    # Measurements of this size are nearly always rounded.
    return bool(values.min() >= 10_000 and distinct > FEW and (values % 10 != 0).mean() > 0.5)


def texts_are_dates(keys: Collection[str]) -> bool:
    some = list(keys)[:: 1 + len(keys) // 1000]
    return 2 * sum(bool(_DATE.fullmatch(key)) for key in some) > len(some)


def numbers_are_dates(name: str, values: Array) -> bool:
    """Such as 20240131, or the day numbers of a spreadsheet under a name that says date."""
    if _DATE_NAME.fullmatch(_words(name)) and np.median(values) >= 10_000:
        return True
    if not (values.min() >= 1900_01_01 and values.max() <= 2100_12_31 and _are_whole(values)):
        return False
    months, days = values // 100 % 100, values % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _are_whole(values: Array) -> bool:
    return bool((values[:100] % 1 == 0).all() and (values == np.floor(values)).all())


def _filled_numbers(series: pd.Series) -> Array:
    values: Array = series.to_numpy(np.float64, na_value=np.nan)
    return values[np.isfinite(values)]


def is_identifier(name: str, series: pd.Series) -> bool:
    if holds_numbers(series):
        return numbers_identify(name, _filled_numbers(series))
    keys = Cells(series).tally()
    return bool(keys) and not texts_are_dates(keys) and texts_identify(name, keys, len(series))


def doubtful_identifiers(table: pd.DataFrame) -> list[str]:
    """The columns whose numbers may be ids, dates or measurements, and whose names do not tell."""
    numbers = ((n, _filled_numbers(s)) for n, s in table.items() if holds_numbers(s))
    return [
        name
        for name, values in numbers
        if numbers_may_identify(values)
        and not (numbers_identify(name, values) or numbers_are_dates(name, values))
    ]


def check_patients(table: pd.DataFrame, groups: Any = None) -> None:
    """Refuse a table in which an id repeats, unless `groups` keeps each id's rows together.

    An id whose name says that many patients share it, such as a ward's, passes.
    """
    for name, series in table.items():
        if not (isinstance(name, str) and is_identifier(name, series)):
            continue
        ids = series if holds_numbers(series) else series.astype(object).map(cell_key)
        rows = pd.DataFrame({"id": ids.to_numpy(), "group": _own_or(groups, len(table))})
        rows = rows[rows["id"].notna() & (rows["id"] != "")]
        personal = re.fullmatch(rf"{_PATIENT.pattern}|{_PERSON}|id", _words(name))
        shared = _SHARED.fullmatch(_words(name)) and 10 * rows["id"].nunique() < len(rows)
        if not personal and (groups is not None or shared):
            continue
        if len(parted := (pairs := rows.drop_duplicates())[pairs["id"].duplicated()]):
            first, second = rows.index[rows["id"] == parted["id"].iloc[0]][0], parted.index[0]
            raise EvomedError(
                f"column {name!r} looks like a patient's id, and repeats (as in data row "
                f"{first + 1} and data row {second + 1}). One patient in both training and test "
                f"rows inflates every score; pass --group {name!r} (groups= in Python), or "
                f"--drop {name!r} if the rows are independent"
            )


def _own_or(groups: Any, n_rows: int) -> Array:
    return np.arange(n_rows) if groups is None else np.asarray(groups)
