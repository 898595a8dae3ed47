"""Reading a table from a CSV file as people save it."""

import csv
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer
import pandas as pd

from evomed import EvomedError
from evomed.errors import suggestion
from evomed_learn.notices import listing

SEPARATORS = ",;\t|"
SAMPLE_LINES = 1000
# "1,234" is left out, as it may as well be a thousand and more.
_SURE_DECIMAL_COMMA = re.compile(r"[+-]?(\d*,(\d{1,2}|\d{4,}|\d+[eE][+-]?\d+)|(0|\d{4,}),\d+)")
_DECIMAL_COMMA = r"^\s*([+-]?\d*),(\d+(?:[eE][+-]?\d+)?)\s*$"
_THOUSANDS_POINT = r"\s*[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?\s*"


def read_table(path: str | os.PathLike[str], as_text: Collection[str] = ()) -> pd.DataFrame:
    """Read a CSV file with any usual separator, decimal mark and encoding.

    A title above the header and empty rows are skipped. Columns in `as_text` are left as typed.
    """
    found = charset_normalizer.from_path(
        path, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if found is None:
        raise EvomedError(f"{path} is not a text file; save it as CSV")
    encoding = "utf_8_sig" if found.encoding == "utf_8" else found.encoding
    del found
    with Path(path).open(encoding=encoding, newline="") as file:
        try:
            return _parse(file, {name_key(name) for name in as_text})
        except (ValueError, csv.Error) as error:
            raise EvomedError(f"{path}: {error}") from error


def name_key(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's spelling of a column's name, which may differ in case or spaces."""
    alike = [column for column in table.columns if name_key(column) == name_key(name)]
    if name not in alike and len(alike) != 1:
        raise EvomedError(f"the table has no column {name!r}; {suggestion(name, table.columns)}")
    return name if name in alike else str(alike[0])


def _parse(file: IO[str], as_text: set[str]) -> pd.DataFrame:
    lines = list(islice(file, SAMPLE_LINES))
    separator = max(SEPARATORS, key=lambda candidate: _regularity(lines, candidate))
    sample = list(_records(iter(lines), separator))
    if not sample:
        raise EvomedError("the file is empty")
    # A title fills a cell or two of its row; a header fills most.
    fullest = max(sum(map(bool, cells)) for _, cells in sample)
    header_end, header = next(r for r in sample if 2 * sum(map(bool, r[1])) > fullest)
    names = [" ".join(cell.split()) or f"unnamed {i + 1}" for i, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise EvomedError(f"more than one column is called {listing(repeated)}")
    cells = (cell for line, row in sample if line > header_end for cell in row)
    decimal_commas = any(map(_SURE_DECIMAL_COMMA.fullmatch, cells))

    _check_widths(_from_line(file, header_end), separator, len(names), header_end)
    typed = [name for name in names if name_key(name) in as_text]
    table = pd.read_csv(
        _from_line(file, header_end),
        sep=separator,
        names=names,
        usecols=range(len(names)),
        dtype=dict.fromkeys(typed, str),
        decimal="," if decimal_commas and separator != "," else ".",
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
    )
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell]
    table = table.drop(columns=[name for name in unnamed if table[name].isna().all()])
    if (empty := table.isna().all(axis=1)).any():
        table = table[~empty].reset_index(drop=True)
    if decimal_commas:
        for name in table.select_dtypes(exclude=["number", "bool"]).columns:
            table[name] = _with_decimal_points(table[name], check=name not in typed)
    return table


def _records(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The last line number and the cells of each row that is not empty."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(row) for _, row in _records(iter(lines), separator) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _from_line(file: IO[str], skipped: int) -> IO[str]:
    file.seek(0)
    for _ in range(skipped):
        file.readline()
    return file


def _check_widths(file: IO[str], separator: str, width: int, skipped: int) -> None:
    """pandas would pad a short row and cut a long one, either of which shifts values silently."""
    rows = 0
    for line, row in _records(file, separator):
        rows += 1
        if len(row) < width or any(map(str.strip, row[width:])):
            raise EvomedError(
                f"line {line + skipped} has {len(row)} cells, but the header has {width}"
            )
    if not rows:
        raise EvomedError("there are no rows under the header")


def _with_decimal_points(series: pd.Series, *, check: bool) -> pd.Series:
    text = series.astype("string")
    if check and (doubtful := text.str.fullmatch(_THOUSANDS_POINT).fillna(False)).any():
        raise EvomedError(
            f"column {series.name!r} has {text[doubtful].iloc[0]!r} in a file with decimal commas; "
            "save it without thousands separators"
        )
    return text.str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True)
