"""What is learned about one column, and how its cells become numbers."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct

from evomed import Array
from evomed_learn.io.cells import category_key
from evomed_learn.io.spellings import Cells, find_twins, read_numbers
from evomed_learn.preprocessing.remarks import Remarks


class _Column(Struct, frozen=True, kw_only=True, tag_field="kind"):
    name: str
    position: int
    missing: tuple[str, ...]
    had_missing: bool


class NumberColumn(_Column, frozen=True, kw_only=True, tag="number"):
    """One feature. A missing value counts as `fill`, the training median.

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

    def encode(self, series: pd.Series, remarks: Remarks) -> Array:
        values = read_numbers(self.name, series, self.missing)
        absent = np.isnan(values)
        remarks.note_missing(self, int(absent.sum()))
        remarks.note_far(self, self.are_far(values))
        return np.where(absent, self.fill, values)


class CategoryColumn(_Column, frozen=True, kw_only=True, dict=True, tag="category"):
    """A 0/1 feature a category. A missing or new category counts as `fill`, the commonest."""

    fill: str
    categories: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.fill not in self.categories or not 2 <= len(self.numbering) == len(self.categories):
            raise ValueError(f"the categories of column {self.name!r} are wrong")

    @cached_property
    def twins(self) -> tuple[str, ...]:
        return find_twins(self.categories)

    @cached_property
    def numbering(self) -> dict[str, int]:
        """Each category's position, by its key."""
        return {self.key(category): number for number, category in enumerate(self.categories)}

    def key(self, category: str) -> str:
        return category_key(category, self.twins)

    @property
    def categories_shown(self) -> tuple[str, ...]:
        """Of two categories, one says everything."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    def encode(self, series: pd.Series, remarks: Remarks) -> Array:
        """Each row's position in `categories`."""
        cells, known = Cells(series, self.missing), self.numbering
        cells.keep_apart(self.twins)
        if known.keys() == {"false", "true"}:
            known = known | {"0": known["false"], "1": known["true"]}
        if set(cells.keys) - known.keys() - {""}:
            remarks.note_new(self, [n for key, (n, _) in cells.tally().items() if key not in known])
        remarks.note_missing(self, int(cells.counts[cells.keys == ""].sum()))
        fill = known[self.key(self.fill)]
        return np.asarray(np.array([known.get(key, fill) for key in cells.keys], int)[cells.codes])


Column: TypeAlias = NumberColumn | CategoryColumn
