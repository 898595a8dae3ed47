"""A table of results: as text for people, and as numbers for programs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from evomed_learn.evaluation.intervals import Estimate

UNDEFINED = "n/a"


class Cell(NamedTuple):
    """`text` and `range_text` are `value` and `bounds`, rounded."""

    text: str = ""
    value: Any = None
    range_text: str = ""
    bounds: tuple[float, float] | None = None


class Table(NamedTuple):
    """
    Attributes
    ----------
    key : its name in JSON
    header : the columns' titles by key. One without a title is for programs alone.
    rows : each row's name and its cells by key; a cell that is left out is empty. A table
        without rows is not shown.
    """

    key: str
    title: str
    caption: str
    header: Mapping[str, str | None]
    rows: Sequence[tuple[str, Mapping[str, Cell]]]

    @property
    def titles(self) -> list[str]:
        return [title for title in self.header.values() if title is not None]

    @property
    def shown(self) -> list[tuple[str, list[Cell]]]:
        keys = [key for key, title in self.header.items() if title is not None]
        return [(name, [cells.get(key, Cell()) for key in keys]) for name, cells in self.rows]

    def records(self) -> list[dict[str, Any]]:
        """A dict a row. A column with intervals is followed by `KEY_low` and `KEY_high`."""
        ranged = {key for _, cells in self.rows for key, each in cells.items() if each.bounds}
        records = []
        for name, cells in self.rows:
            records.append(record := dict[str, Any](name=name))
            for key in self.header:
                each = cells.get(key, Cell())
                record[key] = each.value
                if key in ranged:
                    record[f"{key}_low"], record[f"{key}_high"] = each.bounds or (None, None)
        return records

    def to_frame(self) -> pd.DataFrame:
        records = self.records()
        frame = pd.DataFrame(records, columns=None if records else ["name", *self.header])
        return frame.set_index("name")


def cell(estimate: Estimate | None, digits: int = 3, *, signed: bool = False) -> Cell:
    if estimate is None or estimate.value is None:
        return Cell(UNDEFINED)
    value, *ends = (
        f"{each:{'+' * signed}z.{digits}f}" if abs(each) < 10 else people(each)
        for each in (estimate.value, *(estimate.interval or ()))
    )
    return Cell(value, estimate.value, " to ".join(ends), estimate.interval)


def count(value: float) -> Cell:
    return Cell(f"{value:,.1f}".removesuffix(".0"), value)


def word(text: str) -> Cell:
    return Cell(text, text)


def percent(share: float) -> str:
    """Whole, unless that would hide how near it is to none or all."""
    return (
        f"{share:.0%}" if 0.095 <= share < 0.995 else f"{100 * share:.1f}".removesuffix(".0") + "%"
    )


def people(value: float, digits: int = 3) -> str:
    """So many significant digits, with no exponent for ordinary sizes."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:z,.9g}" if abs(rounded) >= 1e4 else f"{rounded:z.9g}"


def in_words(shown: Cell) -> str:
    return shown.text + f" (95% CI {shown.range_text})" * bool(shown.range_text)
