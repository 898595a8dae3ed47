"""What is unusual about rows that are scored. It is gathered over all pieces, and said once."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomed import Array
from evomed_learn.notices import listing, notify

MAX_LISTED = 5


@dataclass
class Remarks:
    """
    Attributes
    ----------
    far_now : for the latest piece, a mask of the rows far outside the training range, by column
    """

    rows_before: int = 0
    columns: dict[str, Any] = field(default_factory=dict)
    missing: Counter[str] = field(default_factory=Counter)
    new_categories: dict[str, dict[str, None]] = field(default_factory=dict)
    far_counts: Counter[str] = field(default_factory=Counter)
    far_rows: dict[str, list[int]] = field(default_factory=dict)
    far_now: dict[str, Array] = field(default_factory=dict)

    def note_missing(self, column: Any, count: int) -> None:
        if count and not column.had_missing:
            self.columns[column.name] = column
            self.missing[column.name] += count

    def note_new(self, column: Any, categories: list[str]) -> None:
        if categories:
            self.columns[column.name] = column
            seen = self.new_categories.setdefault(column.name, {})
            seen.update(dict.fromkeys(categories[: max(0, 1000 - len(seen))]))

    def note_far(self, column: Any, far: Array) -> None:
        if len(rows := np.flatnonzero(far)):
            self.columns[column.name], self.far_now[column.name] = column, far
            self.far_counts[column.name] += len(rows)
            first = self.far_rows.setdefault(column.name, [])
            first += (rows[: MAX_LISTED - len(first)] + self.rows_before + 1).tolist()

    def next_piece(self, rows_done: int) -> None:
        self.rows_before += rows_done
        self.far_now = {}

    def tell(self) -> None:
        for name, column in self.columns.items():
            took = f"took {column.fill!r}"
            if new := self.new_categories.get(name):
                notify(f"column {name!r} has the new categories {listing(new)}; {took}")
            if count := self.missing[name]:
                notify(f"column {name!r} is missing in {count:,} rows, unlike in training; {took}")
            if count := self.far_counts[name]:
                rows = ", ".join(map(str, self.far_rows[name])) + ", ..." * (count > MAX_LISTED)
                notify(
                    f"column {name!r} is far outside its training range, {column.low:g} to "
                    f"{column.high:g}, in {count:,} rows (data rows {rows}); check the unit "
                    "before trusting their scores"
                )
