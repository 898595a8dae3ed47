"""What is learned about one column, and how its cells become numbers."""

import re
from collections.abc import Sequence
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct

from evomed import EvomedError
from evomed.batch import Array
from evomed_learn.notices import listing
from evomed_learn.tables.cells import cell_key, key_number
from evomed_learn.tables.remarks import Remarks

_NUMBER_LIKE = re.compile(r"[<>≤≥~=]* ?[$€£]?[+-]?\d[\d.,' ]*(e[+-]?\d+)? ?[%$€£]?|\d\d+/\d\d+")
_WITH_UNIT = re.compile(r"[<>]? ?[+-]?\d[\d.,]* ?[a-zµμ°/²³]+2?")
# More distinct cells such as "72 kg" than this are measurements, not categories such as "2 weeks".
MOST_BANDS = 10


class Cells:
    """A column's distinct cells, so that work on text is done once a spelling.

    Attributes
    ----------
    codes : for each row, an index into the lists below
    keys : each spelling's `cell_key`; "" for a blank or a value declared missing
    """

    def __init__(self, series: pd.Series, missing: Sequence[str] = ()) -> None:
        self.codes, distinct = pd.factorize(series, use_na_sentinel=False)
        self.spellings: list[Any] = list(distinct)
        keys = map(cell_key, self.spellings)
        self.keys = np.array(["" if key in missing else key for key in keys], dtype=object)
        self.counts = np.bincount(self.codes, minlength=len(self.keys))

    def tally(self) -> dict[str, tuple[str, int]]:
        """For each key but the blank, in order: its commonest spelling and its count."""
        found: dict[str, tuple[str, int]] = {}
        for index in np.argsort(-self.counts, kind="stable"):
            if key := self.keys[index]:
                spelling = " ".join(str(self.spellings[index]).split())
                name, count = found.get(key, (spelling if np.isnan(key_number(key)) else key, 0))
                found[key] = name, count + int(self.counts[index])
        return dict(sorted(found.items()))

    def are_mostly_numbers(self) -> bool:
        """By rows or by distinct values, as a lab value can be "<5" in most rows."""
        filled = self.keys != ""
        numeric = np.array([bool(_NUMBER_LIKE.fullmatch(key)) for key in self.keys], dtype=bool)
        with_unit = np.array([bool(_WITH_UNIT.fullmatch(key)) for key in self.keys], dtype=bool)
        if with_unit.sum() > MOST_BANDS:
            numeric |= with_unit
        elif numeric.sum() <= 2 and all(key[0] in "<>≤≥" for key in self.keys[numeric]):
            # Bands, such as "<40", "40-60" and ">60".
            return False
        by_rows = 2 * self.counts[numeric].sum() >= self.counts[filled].sum()
        return bool(by_rows or 2 * numeric.sum() > filled.sum())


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


def read_numbers(name: str, series: pd.Series, missing: Sequence[str]) -> Array:
    """A column as float64, with NaN for blanks. Refuses text that is no number."""
    if holds_numbers(series):
        values: Array = series.to_numpy(np.float64, na_value=np.nan)
        if missing:
            # In the column's own precision, as 99.9 is another number in float32.
            precision = np.float32 if str(series.dtype).lower() == "float32" else np.float64
            blanks = np.array([key_number(key) for key in missing], precision)
            values = np.where(np.isin(values, blanks), np.nan, values)
    else:
        cells = Cells(series, missing)
        distinct = np.array([key_number(key) for key in cells.keys])
        if len(strays := np.flatnonzero(np.isnan(distinct) & (cells.keys != ""))):
            raise EvomedError(
                f"column {name!r} should hold plain numbers, but has "
                f"{listing(cells.spellings[index] for index in strays)} (first in data row "
                f"{np.argmax(cells.codes == strays[0]) + 1}); correct that, or name it with "
                "--missing (missing_values=), or the column with --categorical"
            )
        values = distinct[cells.codes]
    if np.isinf(values).any():
        raise EvomedError(
            f"column {name!r} is infinite in data row {np.isinf(values).argmax() + 1}"
        )
    return values


class _Column(Struct, frozen=True, kw_only=True, tag_field="kind"):
    name: str
    position: int
    missing: tuple[str, ...]
    had_blanks: bool


class NumberColumn(_Column, frozen=True, kw_only=True, tag="number"):
    """One feature. A blank counts as `fill`, the training median.

    Attributes
    ----------
    low, high : the training range
    least : the smallest training value above zero; 0 if there were negative ones
    """

    fill: float
    low: float
    high: float
    least: float = 0.0

    def are_far(self, values: Array) -> Array:
        """Outside the training range by more than its width, or under half of `least`."""
        width = self.high - self.low
        far = (values < self.low - width) | (values > self.high + width)
        if self.low > 0:
            far |= values < 0
        # Too small a unit leaves values near the range, unless training came close to zero too.
        if self.least > width / 50:
            far |= (values < self.least / 2) & ((values != 0) | (self.low > 0))
        return np.asarray(far)

    @property
    def categories_shown(self) -> tuple[None]:
        return (None,)

    def encode(self, series: pd.Series, remarks: Remarks) -> list[Array]:
        values = read_numbers(self.name, series, self.missing)
        blank = np.isnan(values)
        remarks.note_blanks(self, int(blank.sum()))
        remarks.note_far(self, self.are_far(values))
        return [np.where(blank, self.fill, values)]


class CategoryColumn(_Column, frozen=True, kw_only=True, tag="category"):
    """A 0/1 feature a category. A blank or a new category counts as `fill`, the commonest."""

    fill: str
    categories: tuple[str, ...]

    def __post_init__(self) -> None:
        keys = set(map(cell_key, self.categories))
        if self.fill not in self.categories or not 2 <= len(keys) == len(self.categories):
            raise ValueError(f"the categories of column {self.name!r} are wrong")

    @property
    def categories_shown(self) -> tuple[str, ...]:
        """Of two categories, one says everything."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    def encode(self, series: pd.Series, remarks: Remarks) -> list[Array]:
        cells = Cells(series, self.missing)
        numbers = {cell_key(category): number for number, category in enumerate(self.categories)}
        if numbers.keys() == {"false", "true"}:
            numbers |= {"0": numbers["false"], "1": numbers["true"]}
        remarks.note_new(self, [n for key, (n, _) in cells.tally().items() if key not in numbers])
        remarks.note_blanks(self, int(cells.counts[cells.keys == ""].sum()))
        filler = numbers[cell_key(self.fill)]
        chosen = np.array([numbers.get(key, filler) for key in cells.keys], int)[cells.codes]
        return [chosen == numbers[cell_key(category)] for category in self.categories_shown]


Column: TypeAlias = NumberColumn | CategoryColumn
