"""Columns that say who or when, rather than what was found."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from evomed import Array
from evomed_learn.io.spellings import Cells, holds_numbers
from evomed_learn.limits import MAX_COLUMNS

# With no more distinct values than this, nothing is taken for an identifier by its values alone.
FEW = 20
# Nor is a number of which each value stands in more rows than this, on average.
MAX_VISITS = 50
# The years 1990 to 2040, as a spreadsheet counts days.
DAY_NUMBERS = 32_874, 51_501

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
_NAME_PART = r"[^\W\d_]+(?:[-'\u2019.][^\W\d_]+)*\.?"
_PERSONAL = re.compile(rf"{_NAME_PART}(?:(?:, ?| +|\^){_NAME_PART}){{1,4}}|[^\s@]+@[^\s@]+")
ROWS_SAMPLED = 200

_MONTH = "(jan|feb|mar|mär|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez)[a-z]*"
_DATE = re.compile(
    rf"([a-z]+,? )?(\d{{1,4}}([-/.]) ?\d{{1,2}}\3 ?\d{{1,4}}|(19|20)\d\d[-/]\d\d|\d\d?/(19|20)\d\d"
    rf"|(\d{{1,2}}(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- ,./]*\d{{2,4}}"
    rf"|{_MONTH}\.? \d{{1,2}}(st|nd|rd|th)?,? \d{{4}})([ t,].*)?|\d\d?:\d\d(:\d\d| ?[ap]m).*"
    r"|([01]\d|2[0-3]):[0-5]\d"
)
_DATE_NAME = re.compile(r"(.* )?([a-z]*date|[a-z]*datum|dob|datetime|timestamp)( .*)?")


@lru_cache(maxsize=MAX_COLUMNS)
def words_of(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def _named_as_identifier(name: str, distinct: int, rows: int) -> bool:
    words = words_of(name)
    if _PATIENT.fullmatch(words) or _EXPLICIT.fullmatch(words):
        return True
    return bool(_LIKELY.fullmatch(words)) and distinct > max(2, min(FEW / 2, rows / 4))


def names_a_patient(name: str) -> bool:
    return bool(re.fullmatch(rf"{_PATIENT.pattern}|{_PERSON}|id", words_of(name)))


def names_what_patients_share(name: str) -> bool:
    return bool(_SHARED.fullmatch(words_of(name)))


def texts_identify(name: str, cells: Cells) -> bool:
    """Whether a column of text is an id, by its name or by its content."""
    distinct, rows = cells.n_distinct, int(cells.counts.sum())
    if _named_as_identifier(name, distinct, rows):
        return True
    if distinct > max(FEW / 2, rows / MAX_VISITS) and _are_personal(cells):
        return True
    # Such as P001, with up to ten visits each.
    return distinct > max(FEW, rows / 10) and all(
        _CODE.fullmatch(key) and re.search(r"[a-z].*\d\d|\d{3}-", key) for key in cells.common
    )


def _are_personal(cells: Cells) -> bool:
    """Whether most values are written as people's names or e-mail addresses are."""
    some = [str(each).strip() for each in cells.sample(ROWS_SAMPLED)]
    found = sum(bool(_PERSONAL.fullmatch(each)) and _is_capitalised(each) for each in some)
    return found > 0.8 * len(some)


def _is_capitalised(text: str) -> bool:
    words = text.split()
    return "@" in text or (words[0][0].isupper() and words[-1][0].isupper())


def numbers_identify(name: str, values: Array) -> bool:
    """Whether numbers are ids. That takes a telling name: any values might be measurements."""
    words = words_of(name)
    named = any(each.fullmatch(words) for each in (_PATIENT, _EXPLICIT, _LIKELY, _COUNTER))
    if not (named and are_whole(values)):
        return False
    distinct = len(np.unique(values))
    if _COUNTER.fullmatch(words):
        return distinct == len(values) and (distinct > FEW or np.ptp(values) < 2 * distinct)
    return _named_as_identifier(name, distinct, len(values))


def numbers_may_identify(values: Array) -> bool:
    """Whether numbers are spread as row numbers, record numbers or a spreadsheet's dates are."""
    if len(values) <= FEW or not are_whole(values):
        return False
    distinct = len(pd.unique(values))
    fills_range = np.ptp(values) < (2 if distinct > 3 * FEW else 1) * distinct
    if distinct == len(values) and fills_range:
        return True
    # Patients who are numbered in turn from 0, 1, 101 or the like, each with a few rows in a run.
    in_runs = np.count_nonzero(np.diff(values)) + 1 == distinct
    is_many = distinct > max(FEW, len(values) / MAX_VISITS)
    if in_runs and is_many and fills_range and values.min() % 100 <= 1:
        return are_spread_evenly(values)
    # Measurements of this size are nearly always rounded.
    are_days = distinct > 2 and DAY_NUMBERS[0] <= values.min() and values.max() <= DAY_NUMBERS[1]
    is_large = are_days or (values.min() >= 10_000 and distinct > FEW)
    return bool(is_large and (values % 10 != 0).mean() > 0.5)


def are_spread_evenly(values: Array) -> bool:
    """Even values deviate by 0.29 of their range; measurements thin out towards the extremes."""
    return bool(values.std() > 0.25 * np.ptp(values))


def texts_are_dates(cells: Cells) -> bool:
    some = list(cells.common)[:: 1 + len(cells.common) // 500]
    return 2 * sum(bool(_DATE.fullmatch(key)) for key in some) > len(some)


def numbers_are_dates(name: str, values: Array) -> bool:
    """Such as 20240131, or the day numbers of a spreadsheet under a name that says date."""
    if _DATE_NAME.fullmatch(words_of(name)) and np.median(values) >= 10_000:
        return True
    if not (values.min() >= 1900_01_01 and values.max() <= 2100_12_31 and are_whole(values)):
        return False
    months, days = values // 100 % 100, values % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def are_whole(values: Array) -> bool:
    return bool((values[:100] % 1 == 0).all() and (values == np.floor(values)).all())


def filled_numbers(series: pd.Series) -> Array:
    values: Array = series.to_numpy(np.float64, na_value=np.nan)
    return values[np.isfinite(values)]


def is_identifier(name: str, series: pd.Series) -> bool:
    if holds_numbers(series):
        return numbers_identify(name, filled_numbers(series))
    cells = Cells(series)
    return bool(cells.common) and texts_identify(name, cells) and not texts_are_dates(cells)
