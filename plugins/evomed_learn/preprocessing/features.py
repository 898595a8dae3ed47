"""The inputs of a model, each made from one column."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from evomed import Array
from evomed_learn.preprocessing.columns import CategoryColumn, Column, NumberColumn

Kind: TypeAlias = Literal["value", "among", "missing"]


class Feature(NamedTuple):
    """One input of a model. `value`, `among` and `missing` build the three kinds.

    Attributes
    ----------
    fill : its value where the column has none, or has a level that is not named
    averaged : whether a missing value only selects a term's average, and is no evidence itself
    """

    column: Column
    kind: Kind
    fill: float
    positions: tuple[int, ...] = ()
    label: str | None = None
    averaged: bool = False

    @classmethod
    def value(cls, column: NumberColumn) -> Self:
        """The number, or the column's fill where it is missing."""
        return cls(column, "value", column.fill)

    @classmethod
    def among(
        cls, column: Column, positions: Iterable[int], share: float, label: str | None = None
    ) -> Self:
        """1 for these categories and 0 for others; `share` for a missing, new or rare one."""
        among = tuple(map(int, positions))
        return cls(column, "among", float(0 in among if column.ticks else share), among, label)

    @classmethod
    def missing(cls, column: Column, *, averaged: bool = False) -> Self:
        """1 where the column has no value, and else 0."""
        return cls(column, "missing", 1.0, averaged=averaged)

    @property
    def name(self) -> str:
        column = self.column
        if self.label is not None:
            return self.label
        if self.kind == "missing":
            return f"{column.name} is missing"
        if not isinstance(column, CategoryColumn):
            return column.name
        levels = ", ".join(column.categories[position] for position in self.positions)
        return f"{column.name} in ({levels})" if self.positions[1:] else f"{column.name} = {levels}"

    @property
    def is_indicator(self) -> bool:
        return self.kind != "value"

    @property
    def is_missing_level(self) -> bool:
        """Such a feature is 0 for a new or rare level, which was measured."""
        return self.kind == "missing" and isinstance(self.column, CategoryColumn)

    def from_encoded(self, values: Array) -> Array:
        """The feature's values, given its column of `Schema.encode`."""
        if self.kind == "among":
            return np.where(values >= 0, np.isin(values, self.positions), self.fill)
        absent = np.isnan(values)
        return absent * 1.0 if self.kind == "missing" else np.where(absent, self.fill, values)

    @property
    def typical(self) -> float:
        """Its value for a patient who has the column's fill or commonest category."""
        if self.kind == "among" and isinstance(column := self.column, CategoryColumn):
            return float(column.categories.index(column.fill) in self.positions)
        return self.fill if self.kind == "value" else 0.0


# Keeps the place of a feature that a model file says nothing about. It is always 0.
UNUSED = Feature.value(
    NumberColumn(name="", position=-1, fill=0, low=0, high=0, floor=0, ceiling=0)
)


def default_features(column: Column) -> list[Feature]:
    """The number, or a feature a category. Of two categories, the second says everything."""
    if isinstance(column, NumberColumn):
        return [Feature.value(column)]
    features = [Feature.among(column, [n], share) for n, share in enumerate(column.shares)]
    return features[1:] if len(features) == 2 else features
