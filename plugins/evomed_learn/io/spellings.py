"""Reading a column's cells as keys or as numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from evomed import Array, EvomedError
from evomed_learn.io.cells import (
    NUMBER,
    answers_among,
    category_key,
    cell_key,
    key_number,
    key_unit,
    measurement_key,
    text_key,
)
from evomed_learn.notices import listing

_NUMBER_LIKE = re.compile(r"[<>≤≥~=]* ?[$€£]?[+-]?\d[\d.,' ]*(e[+-]?\d+)? ?[%$€£]?|\d\d+/\d\d+")
# Of several units, more distinct cells than this are measurements, not bands such as "2 weeks".
MAX_BANDS = 10
# What kind of column it is shows in this many spellings; free text has one for every row.
SPELLINGS_JUDGED = 2000


class Cells:
    """A column's distinct cells, so that work on text is done once a spelling.

    Attributes
    ----------
    codes : for each row, an index into `spellings`, `keys`, `numbers` and `counts`
    unit : that of a column of numbers, or "" if it has none; None for any other column
    """

    def __init__(
        self, series: pd.Series, missing: Sequence[str] = (), unit: str | None = None
    ) -> None:
        self.name, self._missing, self.unit = series.name, missing, unit
        self.codes, self._distinct = series.array.factorize(use_na_sentinel=False)
        self.counts = np.bincount(self.codes, minlength=len(self._distinct))

    @cached_property
    def spellings(self) -> list[Any]:
        return list(self._distinct.tolist())

    @cached_property
    def keys(self) -> Array:
        """Each spelling's `cell_key`; "" for a missing value or a value declared missing."""
        return np.array(self._keys_of(self.spellings), dtype=object)

    @cached_property
    def numbers(self) -> Array:
        """NaN for a missing value or a word."""
        return np.array([key_number(key) for key in self.keys])

    @cached_property
    def common(self) -> dict[str, int]:
        """The rows by key, of the commonest spellings alone. Missing values are left out."""
        judged = np.argsort(-self.counts, kind="stable")[:SPELLINGS_JUDGED]
        rows: Counter[str] = Counter()
        keys = self._keys_of(self._distinct.take(judged).tolist())
        for key, count in zip(keys, self.counts[judged].tolist(), strict=True):
            rows[key] += count
        del rows[""]
        return rows

    @property
    def n_distinct(self) -> int:
        """Beyond the commonest, each spelling counts as a value of its own."""
        return len(self.common) + max(0, len(self.counts) - SPELLINGS_JUDGED)

    @property
    def n_filled(self) -> int:
        return sum(self.common.values()) + int(np.sort(self.counts)[:-SPELLINGS_JUDGED].sum())

    def sample(self, count: int) -> list[Any]:
        """The cells of up to so many rows, spread over the column, without the missing ones."""
        cells = self._distinct.take(self.codes[:: 1 + len(self.codes) // count]).tolist()
        return [cell for cell, key in zip(cells, self._keys_of(cells), strict=True) if key]

    def keep_apart(self, twins: tuple[str, ...]) -> None:
        """Give each spelling of these numbers a key of its own."""
        try:
            for index in np.flatnonzero(np.isin(self.keys, twins)) if twins else ():
                self.keys[index] = category_key(self.spellings[index], twins)
        except ValueError as error:
            raise EvomedError(f"in column {self.name!r}, {error}") from None

    def merge_synonyms(self) -> list[str]:
        """Give "Y", "yes" and 1 one key and one name. Returns the spellings of merged answers."""
        tally = self.tally()
        answers = answers_among(tally)
        if all(len(tally.keys() & spellings) == 1 for spellings in answers):
            return []
        # Where two pairs apply, as to "yes", "true" and "t", the earlier names the answer.
        names: dict[str, str] = {}
        for spellings in answers:
            names |= dict.fromkeys(spellings, names.get(spellings[0], spellings[0]))
        for index, key in enumerate(self.keys):
            if (name := names.get(key, key)) != key:
                self.keys[index], self.spellings[index] = name, tally.get(name, [name])[0]
        return [spelling for key, (spelling, _) in tally.items() if key in names]

    def number_rows(self) -> Array:
        """A number for each row, the same where the keys are, and NaN for a missing value."""
        numbers = np.where(self.keys == "", np.nan, pd.factorize(self.keys)[0])
        return np.asarray(numbers[self.codes])

    def tally(self) -> dict[str, tuple[str, int]]:
        """For each key but the missing value, in order: its commonest spelling and its count."""
        found: dict[str, tuple[str, int]] = {}
        for index in np.argsort(-self.counts, kind="stable"):
            if key := self.keys[index]:
                spelling = " ".join(str(self.spellings[index]).split())
                name, count = found.get(key, (spelling if np.isnan(key_number(key)) else key, 0))
                found[key] = name, count + int(self.counts[index])
        return dict(sorted(found.items()))

    def are_mostly_numbers(self) -> bool:
        """By rows or by distinct values, as a lab value can be "<5" in most rows."""
        rows = self.common
        units = {key: unit for key in rows if (unit := key_unit(key)) is not None}
        numeric = {key for key in rows if _NUMBER_LIKE.fullmatch(key) or units.get(key) == ""}
        with_unit = units.keys() - numeric
        # Beside bare numbers a few such cells are codes, as the stages 2, "3a" and 4 are.
        has_one_unit = len(units) == len(rows) and len(set(units.values())) == 1
        if has_one_unit or len(with_unit) > MAX_BANDS:
            numeric |= with_unit
        if len(numeric) <= MAX_BANDS and all(key[0] in "<>≤≥" for key in numeric):
            # Bands, such as "<40", "40-60" and ">60".
            return False
        by_rows = 2 * sum(rows[key] for key in numeric) >= sum(rows.values())
        return by_rows or 2 * len(numeric) > len(rows)

    def _keys_of(self, spellings: list[Any]) -> list[str]:
        if self.unit is not None:
            return [measurement_key(cell, self.unit, self._missing) for cell in spellings]
        return ["" if key in self._missing else key for key in map(cell_key, spellings)]


def find_twins(codes: Iterable[object]) -> tuple[str, ...]:
    """The keys of the numbers that these texts spell in several ways, such as 7 and 007."""
    texts = {text_key(code) for code in codes if isinstance(code, str)}
    spellings = Counter(map(cell_key, filter(NUMBER.fullmatch, texts)))
    return tuple(sorted(key for key, count in spellings.items() if count > 1))


def holds_numbers(series: pd.Series) -> bool:
    return bool(series.dtype.kind in "iuf")


def check_cell_types(name: str, series: pd.Series) -> None:
    if series.dtype.kind == "c":
        raise EvomedError(f"Complex data not supported, as in column {name!r}")
    if series.dtype == object and pd.api.types.infer_dtype(series).startswith(("mixed", "unknown")):
        for cell in series:
            if not (pd.api.types.is_scalar(cell) or isinstance(cell, Number)):
                raise TypeError(
                    f"each cell of the argument must be a string or a number, but column "
                    f"{name!r} holds a {type(cell).__name__}"
                )


def parse_numbers(series: pd.Series, missing: Sequence[str], unit: str = "") -> tuple[Array, Array]:
    """A column as float64, and which cells are no finite number. Those and missing ones are NaN."""
    if not holds_numbers(series):
        cells = Cells(series, missing, unit)
        strays = ~np.isfinite(cells.numbers) & (cells.keys != "")
        return np.where(strays, np.nan, cells.numbers)[cells.codes], strays[cells.codes]
    values: Array = series.to_numpy(np.float64, na_value=np.nan)
    if missing:
        # In the column's own precision, as 99.9 is another number in float32.
        precision = np.float32 if str(series.dtype).lower() == "float32" else np.float64
        codes = np.array([key_number(key) for key in missing], precision)
        values = np.where(np.isin(values, codes), np.nan, values)
    strays = np.isinf(values)
    return np.where(strays, np.nan, values) if strays.any() else values, strays


def read_numbers(name: str, series: pd.Series, missing: Sequence[str], unit: str = "") -> Array:
    """A column as float64, with NaN for missing values. Refuses text that is no number."""
    values, strays = parse_numbers(series, missing, unit)
    if strays.any() and holds_numbers(series):
        raise EvomedError(f"column {name!r} is infinite in data row {strays.argmax() + 1}")
    if strays.any():
        kind = f"numbers in {unit}" if unit else "plain numbers"
        raise EvomedError(
            f"column {name!r} should hold {kind}, but has "
            f"{listing(series[strays].unique())} (first in data row {strays.argmax() + 1}); "
            "correct that, or name it with --missing (missing_values=), or the column with "
            "--categorical"
        )
    return values


def missing_keys(values: Iterable[object]) -> tuple[str, ...]:
    """The keys of values that a user declares missing. Only the empty text itself gives ""."""
    keys = [
        key
        for value in values
        if (key := cell_key(value)) or (isinstance(value, str) and not value)
    ]
    # A number that is typed with a comma, as its file has it, has been read by now.
    for key in list(keys):
        if re.fullmatch(r"[+-]?\d+,\d+", key):
            keys.append(cell_key(key.replace(",", ".")))
        if re.fullmatch(r"[+-]?\d{1,3}(,\d{3})+", key):
            keys.append(cell_key(key.replace(",", "")))
    return tuple(keys)
