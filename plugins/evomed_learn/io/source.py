"""What every format of file is turned into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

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


def rows_at_once(width: int) -> int:
    return max(MIN_ROWS_AT_ONCE, CELLS_AT_ONCE // max(width, 10))


def in_pieces(rows: Iterator[list[str]], width: int) -> Iterator[list[Any]]:
    while flat := list(chain.from_iterable(islice(rows, rows_at_once(width)))):
        cells = pa.array(flat, pa.string())
        starts = np.arange(0, len(flat), width)
        yield [cells.take(starts + column) for column in range(width)]
