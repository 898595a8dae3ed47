"""Finding the table among a file's rows: its header, its names and its width."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TypeAlias

from evomed import EvomedError
from evomed_learn.notices import listing

# A line's number, and its cells.
Row: TypeAlias = tuple[int, list[str]]

SAMPLE_ROWS = 200
_NUMERAL = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")
UNNAMED = re.compile(r"unnamed \d+")


def numbered_name(position: int) -> str:
    """What a column is called in a file without a header. The first is column_1."""
    return f"column_{position + 1}"


def clean_names(cells: Sequence[str]) -> list[str]:
    names = [
        " ".join(cell.replace("\ufeff", "").replace("\u200b", "").split()) or f"unnamed {i + 1}"
        for i, cell in enumerate(cells)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise EvomedError(f"more than one column is called {listing(repeated)}")
    return names


def find_table(rows: Iterator[Row], header: bool | None) -> tuple[list[str], Iterator[list[str]]]:
    """The columns' names, and the rows under them, each with one cell a name.

    `header` is None if the user has not said whether there is one. It is then expected.
    """
    rows = _not_empty(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise EvomedError("the file is empty")
    start = _first_row(sample, with_header=header is not False)
    line, cells = sample[start]
    if header is False:
        width = max(_extent(cells) for _, cells in sample[start : start + 1 + SAMPLE_ROWS // 10])
        names = [numbered_name(i) for i in range(width)]
        return names, _fitted(chain(sample[start:], rows), width, width)
    if header is None and _looks_like_data(cells):
        raise EvomedError(
            f"line {line} holds numbers where the columns' names should be; pass --no-header if "
            "the file has none, or --header if these are the names"
        )
    if not sample[start + 1 :]:
        raise EvomedError("there are no rows under the header")
    names = clean_names(cells)
    return names, _fitted(chain(sample[start + 1 :], rows), _extent(cells), len(names))


def _not_empty(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: list[str]) -> int:
    return max(i + 1 for i, cell in enumerate(cells) if cell.strip())


def _has_numbers(cells: list[str]) -> bool:
    return any(map(_NUMERAL.fullmatch, cells))


def _first_row(sample: list[Row], *, with_header: bool) -> int:
    """Where the table starts, below any title."""
    rows = [cells for _, cells in sample]
    fullest = max(map(_filled, rows))
    if not with_header:
        # A first patient with many blanks is no title.
        return next(
            i
            for i, cells in enumerate(rows)
            if 2 * _filled(cells) > fullest or _has_numbers(cells) or _filled(cells) > 1
        )
    # A title fills a cell or two of its row; a header fills most.
    start = next(i for i, cells in enumerate(rows) if 2 * _filled(cells) > fullest)
    # Above a narrow table a title may fill most too, but then a fuller row of words follows,
    # and numbers under those words.
    for later in range(start + 1, min(start + 6, len(rows) - 1)):
        if not _has_numbers(rows[later]) and _filled(rows[later]) == fullest:
            above = max(map(_extent, rows[start:later]))
            if above < _extent(rows[later]) and _has_numbers(rows[later + 1]):
                return later
    return start


def _looks_like_data(cells: list[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMERAL.fullmatch(cell)]
    # Columns are sometimes named 0, 1, 2, or by wavelengths.
    rising = len(numbers) > 3 and all(a < b for a, b in pairwise(numbers))
    return 3 * len(numbers) >= _filled(cells) and not rising


def _fitted(rows: Iterator[Row], named: int, width: int) -> Iterator[list[str]]:
    """A row that is too short or too long has its values in the wrong columns."""
    for line, cells in rows:
        if len(cells) == width:
            yield cells
        elif len(cells) >= named and not any(map(str.strip, cells[named:])):
            yield cells[:named] + [""] * (width - named)
        else:
            raise EvomedError(f"line {line} has {len(cells)} cells, but the table has {named}")
