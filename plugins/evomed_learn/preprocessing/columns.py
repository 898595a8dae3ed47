"""What is learned about one column, and how its cells become numbers."""

from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct

from evomed import Array
from evomed_learn.io.cells import TICKS, category_key, synonyms
from evomed_learn.io.spellings import Cells, find_twins, parse_numbers

# The position of a new or rare level, which was measured and so is not missing.
OTHER_LEVEL = -1


class Reading(NamedTuple):
    """A column's cells as numbers, or as positions among its categories.

    A cell is NaN if it is missing, and also if it is unknown: text for a number, or a new level.
    """

    values: Array
    unknown: Array


class _Column(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """
    Attributes
    ----------
    missing : the keys of the cells that are declared missing, or are codes such as 999
    ticks : whether a cell is a tick or nothing, and nothing means the first category
    """

    name: str
    position: int
    missing: tuple[str, ...] = ()
    had_missing: bool = False
    two_valued: bool = False
    ticks: bool = False


class NumberColumn(_Column, frozen=True, kw_only=True, tag="number"):
    """
    Attributes
    ----------
    fill : what a missing value counts as: the median, or the mean of a two-valued column
    low, high : the range that training supports, to which values are held
    floor, ceiling : beyond these a value is implausible, as one in another unit is
    unit : what training's cells had typed beside their numbers
    extrapolates : whether plausible values stay as they are, as for an exact law or in format 1
    """

    fill: float
    low: float
    high: float
    floor: float
    ceiling: float
    extrapolates: bool = False
    unit: str = ""

    def __post_init__(self) -> None:
        if not self.low <= self.fill <= self.high:
            raise ValueError(f"the range of column {self.name!r} is wrong")

    def read(self, series: pd.Series) -> Reading:
        return Reading(*parse_numbers(series, self.missing, self.unit))

    @property
    def bounds(self) -> tuple[float, float]:
        """What values are held to."""
        if self.extrapolates:
            return min(self.floor, self.low), self.ceiling
        return self.low, self.high

    def encode(self, reading: Reading) -> Array:
        return np.asarray(np.clip(reading.values, *self.bounds))


class CategoryColumn(_Column, frozen=True, kw_only=True, dict=True, tag="category"):
    """
    Attributes
    ----------
    categories : the levels that enough patients share for them to be named
    shares : what a missing, new or rare level counts as: each category's share in training
    rare : the share of the training values that were of other levels
    """

    categories: tuple[str, ...]
    shares: tuple[float, ...]
    rare: float = 0.0

    def __post_init__(self) -> None:
        if not 2 <= len(self.numbering) == len(self.categories) == len(self.shares):
            raise ValueError(f"the categories of column {self.name!r} are wrong")

    @cached_property
    def fill(self) -> str:
        """The commonest category."""
        return self.categories[int(np.argmax(self.shares))]

    @cached_property
    def twins(self) -> tuple[str, ...]:
        return find_twins(self.categories)

    @cached_property
    def numbering(self) -> dict[str, int]:
        """Each category's position, by its key."""
        return {category_key(each, self.twins): n for n, each in enumerate(self.categories)}

    @property
    def positions(self) -> dict[str, int]:
        """`numbering`, with the other keys that mean the same."""
        known = self.numbering | dict.fromkeys(TICKS if self.ticks else (), 1)
        return known | {other: known[key] for other, key in synonyms(self.numbering).items()}

    def read(self, series: pd.Series) -> Reading:
        cells, known = Cells(series, self.missing), self.positions
        cells.keep_apart(self.twins)
        values = np.array([known.get(key, np.nan) for key in cells.keys], np.float64)
        return Reading(values[cells.codes], (np.isnan(values) & (cells.keys != ""))[cells.codes])

    def encode(self, reading: Reading) -> Array:
        values, unknown = reading
        return np.nan_to_num(values) if self.ticks else np.where(unknown, OTHER_LEVEL, values)


Column: TypeAlias = NumberColumn | CategoryColumn
