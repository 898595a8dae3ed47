"""What every format of file is turned into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evomed import EvomedError
from evomed_learn.io.layout import clean_names

CELLS_AT_ONCE, MIN_ROWS_AT_ONCE = 1_000_000, 200


@dataclass(frozen=True)
class Source:
    """An open table.

    Attributes
    ----------
    pieces : some rows at a time, as one Arrow array a column
    count_rows : quickly gives the number of rows, or somewhat more
    """

    names: list[str]
    pieces: Iterator[list[Any]]
    count_rows: Callable[[], int]
    separator: str = ""


@dataclass(frozen=True)
class Options:
    """What the user has said about a file. See `read_table`."""

    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    keep_empty: bool = False


def check_bytes(path: Path, largest: int) -> None:
    if path.stat().st_size > largest:
        raise EvomedError(f"this format is limited to {largest >> 20} MiB; save it as CSV")


def cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point in 1.234 is not one between thousands.
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def from_frame(table: pd.DataFrame) -> Source:
    """A table that a library has read whole. Its text is read as a file's is."""
    columns = [
        pa.array(series.map(cell_text, "ignore") if series.dtype == object else series)
        for _, series in table.items()
    ]
    plain = [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns]
    names = clean_names(list(map(str, table.columns)))
    return Source(names, iter([plain] if len(table) else []), table.__len__)


def rows_at_once(width: int) -> int:
    return max(MIN_ROWS_AT_ONCE, CELLS_AT_ONCE // max(width, 10))


def in_pieces(rows: Iterator[list[str]], width: int) -> Iterator[list[Any]]:
    while flat := list(chain.from_iterable(islice(rows, rows_at_once(width)))):
        cells = pa.array(flat, pa.string())
        starts = np.arange(0, len(flat), width)
        yield [cells.take(starts + column) for column in range(width)]
