"""Applying a model's rules to rows. What is unusual is gathered over all pieces, and said once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evomed import Array, EvomedError
from evomed_learn.notices import notify
from evomed_learn.preprocessing.columns import CategoryColumn, Column, Reading
from evomed_learn.preprocessing.rules import NOTHING_MEASURED, SEPARATOR, Rule, Rules

MAX_LISTED = 5
# From so many values on, a column can be judged as a whole.
MIN_ROWS_JUDGED = 10
# Up to this share of values outside the range is as in training, and is only noted by row.
USUAL_SHARE_HELD = 0.1
# Values that are mostly outside the range, and off by this factor, are in another unit.
UNIT_FACTOR = 5


is_training_table = ContextVar("is_training_table", default=False)


@contextmanager
def from_training_table() -> Iterator[None]:
    """For rows of a table that has been checked as a whole, so that chance cannot stop a fold.

    A fit does not look for leakage again, and held-out rows have the units of the others.
    """
    token = is_training_table.set(True)
    try:
        yield
    finally:
        is_training_table.reset(token)


class Remarks:
    """`Schema.transform` shows it each column of a piece of rows.

    Attributes
    ----------
    mismatches : by column, why it seems to be in another unit or coding as a whole
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = {column.name: each for column, each in rules.columns}
        self._needs_a_value = rules.needs_a_value
        self._counts: Counter[str] = Counter()
        self._first_rows: defaultdict[str, list[int]] = defaultdict(list)
        self._usual_shares: dict[str, float] = {}
        self.mismatches: dict[str, str] = {}
        self.rows_before = self._n_rows = 0

    def begin(self, n_rows: int) -> None:
        """The next piece has so many rows."""
        self.rows_before, self._n_rows = self.rows_before + self._n_rows, n_rows
        self._found: list[tuple[Column, Array]] = []
        self._hits: list[tuple[str, Array, float]] = []
        self._empty = np.full(n_rows, self._needs_a_value)
        self._refused = np.zeros(n_rows, bool)

    def add(self, column: Column, reading: Reading) -> None:
        rules, (values, unknown) = self._rules[column.name], reading
        self._empty &= np.isnan(values) & ~unknown
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        which, refused = np.zeros(len(values), np.int8), np.zeros(len(values), bool)
        is_odd = False
        for number, rule in enumerate(rules, 1):
            if rule.when == "between" and not (highest > rule.above and lowest < rule.below):
                continue
            if len(rows := np.flatnonzero(rule.applies(reading))):
                rows = rows[which[rows] == 0]
                which[rows], refused[rows] = number, rule.withholds
                self._hits.append((rule.note, rows, _usual_share(column, rule)))
                is_odd |= rule.when != "missing"
        if not which.any():
            return
        self._refused |= refused
        self._found.append((column, which))
        if is_odd and (reason := _mismatch(column, reading, refused)):
            self.mismatches.setdefault(column.name, reason)

    def end(self) -> None:
        """All columns of the piece have been added."""
        self._count(NOTHING_MEASURED, np.flatnonzero(self._empty), 0)
        for note, rows, usual_share in self._hits:
            self._count(note, rows[~self._empty[rows]], usual_share)

    @property
    def withheld(self) -> Array:
        """The rows of the latest piece that training cannot support."""
        return np.asarray(self._refused | self._empty)

    def notes(self) -> tuple[Array, Any]:
        """For each row of the latest piece an index into the texts, and those as an Arrow array."""
        codes, texts = self._joined(lambda column, rule: rule.note)
        return np.where(self._empty, len(texts), codes), pa.concat_arrays(
            [texts, pa.array([NOTHING_MEASURED])]
        )

    def far_columns(self) -> tuple[Array, Any]:
        """As `notes`, but just the names of the columns whose number is implausible."""
        return self._joined(lambda c, rule: c.name * (rule.when == "between" and rule.withholds))

    def _joined(self, text_of: Callable[[Column, Rule], str]) -> tuple[Array, Any]:
        codes, most = np.zeros(self._n_rows, np.int64), 1
        for column, which in self._found:
            if (most := most * (size := len(self._rules[column.name]) + 1)) > 2**62:
                codes, most = pd.factorize(codes)[0], self._n_rows * size
            codes = codes * size + which
        # Texts are made once for rows that are alike, and by Arrow, as there may be many kinds.
        codes, kinds = pd.factorize(codes)
        examples, parts = np.zeros(len(kinds), int), [pa.repeat("", len(kinds))]
        examples[codes] = np.arange(self._n_rows)
        for column, which in self._found:
            own = ["", *(text_of(column, rule) for rule in self._rules[column.name])]
            parts.append(pa.array([t and SEPARATOR + t for t in own]).take(which[examples]))
        joined = pc.binary_join_element_wise(*parts, "")
        return codes, pc.binary_replace_slice(joined, 0, len(SEPARATOR), "")

    def refuse_mismatches(self) -> None:
        if self.mismatches and not is_training_table.get():
            reasons = "; ".join(self.mismatches.values())
            raise EvomedError(f"{reasons}. Give the unit and the coding of training")

    def tell(self, advice: str) -> None:
        """One notice about all pieces, if they are not as the training rows were."""
        for reason in self.mismatches.values():
            notify(reason)
        said = [
            f"{note} ({_rows_text(self._first_rows[note], count)})"
            for note, count in self._counts.items()
            if count > self._usual_shares[note] * (self.rows_before + self._n_rows)
        ]
        if said:
            more = [f"and {len(said) - 2 * MAX_LISTED} more"] * (len(said) > 2 * MAX_LISTED)
            notify(f"{SEPARATOR.join(said[: 2 * MAX_LISTED] + more)}. {advice}")

    def _count(self, note: str, rows: Array, usual_share: float) -> None:
        if len(rows):
            self._usual_shares[note] = usual_share
            self._counts[note] += len(rows)
            first = self._first_rows[note]
            first += (rows[: MAX_LISTED - len(first)] + self.rows_before + 1).tolist()


def _usual_share(column: Column, rule: Rule) -> float:
    """The share of rows to which a rule may apply without a notice, as it did in training."""
    if rule.withholds:
        return 0
    if rule.when == "between":
        return USUAL_SHARE_HELD
    return float(column.had_missing if rule.when == "missing" else getattr(column, "rare", 0) > 0)


def _rows_text(first: list[int], count: int) -> str:
    more = f" and {count - len(first):,} more" * (count > len(first))
    return f"data row{'s' * (count > 1)} {', '.join(map(str, sorted(first)))}{more}"


def _is_rarer(column: Column, value: float) -> bool:
    """Whether few training rows had this one of the column's two values."""
    if isinstance(column, CategoryColumn):
        return column.shares[int(value)] < 2 * USUAL_SHARE_HELD
    return 1 - abs(value - column.fill) / (column.high - column.low) < 2 * USUAL_SHARE_HELD


def _mismatch(column: Column, reading: Reading, refused: Array) -> str | None:
    """Why the column as a whole cannot be what training had, if that is so."""
    values, unknown = reading
    filled = ~np.isnan(values) | unknown
    if (count := int(filled.sum())) < MIN_ROWS_JUDGED:
        return None
    is_category = isinstance(column, CategoryColumn)
    odd = int((unknown if is_category else refused).sum())
    is_off = odd > count * (0.5 + getattr(column, "rare", 0))
    if column.two_valued:
        # As with 1 and 2 for 0 and 1: one value has made way for another.
        if odd and len(kept := pd.unique(values[filled & ~refused])) == 1:
            is_off |= odd > max(1, USUAL_SHARE_HELD * count) or _is_rarer(column, kept[0])
    elif not is_off and not isinstance(column, CategoryColumn) and column.fill > 0:
        odd = int(((values < column.low) | (values > column.high)).sum())
        if 2 * odd > count:
            ratio = np.nanmedian(values) / column.fill
            is_off = not 1 / UNIT_FACTOR < ratio < UNIT_FACTOR
    if not is_off:
        return None
    if isinstance(column, CategoryColumn):
        trained = f"levels such as {column.categories[0]!r} and {column.categories[1]!r}"
    else:
        trained = f"{column.low:g} {'or' if column.two_valued else 'to'} {column.high:g}"
    return (
        f"column {column.name!r} seems to be in another unit or coding: training had {trained}, "
        f"and {odd:,} of {count:,} values are otherwise"
    )
